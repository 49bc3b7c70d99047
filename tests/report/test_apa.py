import pytest

from mireport.report import apa
from mireport.wording import numbers


def plain(text):
    return str(text).replace(apa.NBSP, " ")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (apa.number(-0.004), "0.00"),
        (apa.number(-1234.567), "−1,234.57"),
        (apa.index(-0.0004), ".000"),
        (apa.index(-0.0123), "−.012"),
        (apa.index(1.0234), "1.023"),
        (apa.bounded(10.5), "10.50"),
        (apa.p_value(3e-12), "< .001"),
        (apa.p_value(0.00099), "< .001"),
        (apa.p_value(0.001), ".001"),
        (apa.p_value(0.9999), "> .999"),
        (apa.degrees(1200), "1200"),
        (apa.setting(0.025), ".025"),
        (apa.setting(-0.01), "−.01"),
        (apa.with_interval(0.3, -0.1, 0.7), "0.30 [−0.10, 0.70]"),
        (apa.with_interval(0.3, None, None), "0.30"),
        (apa.with_se(1.0, None), "1.00"),
        (apa.number(None) + apa.p_value(None) + apa.percent(None) + apa.with_interval(None, 0, 1), ""),
        (
            apa.chi_square("χ²", 153.371, {"df": 4, "p": 1e-9}, 0.05),
            "χ²(4) = 153.37, <i>p</i> < .001".replace(" < ", " &lt; "),
        ),
    ],
)
def test_formats(text, expected):
    assert plain(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (apa.p_value(0.0496, 0.05), ".0496"),
        (apa.p_value(0.049996, 0.05), ".049996"),
        (apa.p_value(0.05, 0.05), ".050"),
        (apa.index(-0.01004, -0.01), "−.01004"),
        (apa.index(0.9496, 0.95), ".9496"),
        (apa.effect(0.199, [0.2, 0.4]), "0.199"),
        (apa.percent(0.002), "0.2%"),
        (apa.percent(0.998), "99.8%"),
        (apa.percent(1.0), "100%"),
    ],
)
def test_rounding_never_crosses_a_cutoff(text, expected):
    assert text == expected


def test_lists_and_counts():
    assert apa.series(["a"]) == "a"
    assert apa.series(["a", "b"], "or") == "a or b"
    assert apa.series(["a", "b", "<c>"]) == "a, b, and &lt;c&gt;"
    assert apa.series(["Korea, South", "b", "c"]) == "Korea, South; b; and c"
    assert [apa.count(amount, "item") for amount in (1, 3, 25)] == ["one item", "three items", "25 items"]


@pytest.mark.parametrize("alpha", [0.05, 0.0005])
@pytest.mark.parametrize("p", [1e-9, 0.0003, 0.0008, 0.0496, 0.0504, 0.9992, 0.9999, 1.0])
def test_a_verdict_and_a_table_round_p_alike(p, alpha):
    assert plain(apa.p_value(p, alpha)) == numbers.p_clause(p, alpha).removeprefix("p ").removeprefix("= ")


def test_a_p_value_above_a_very_small_alpha_is_given():
    assert apa.p_value(0.0008, 0.0005) == ".0008"


def test_advice_does_not_round_a_rate_to_always_or_never():
    assert [numbers.rate(share) for share in (0, 0.0004, 0.054, 0.5, 0.998, 1)] == [
        "0%",
        "0.04%",
        "5.4%",
        "50%",
        "99.8%",
        "100%",
    ]


def test_a_line_to_type_is_set_as_code_and_escaped_once():
    sentence = apa.statistics('Add `a: ["<b>"]`, for O`Neil and D`Arcy.')
    assert apa.with_code(sentence) == "Add <code>a: [&#34;&lt;b&gt;&#34;]</code>, for O`Neil and D`Arcy."
