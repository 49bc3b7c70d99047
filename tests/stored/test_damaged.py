"""A results.json that was changed is refused with a message, or shown as the text and numbers that it holds."""

import json
import random
from functools import reduce
from operator import getitem

import pytest

from mireport import InputError, Results
from mireport.cli.app import main
from tests.stored.files import FILES, content, saved

GONE = ...
CODE = '\\relax{Z}</style><script>Z</script>"); Z("\nZ()\n{{ Z }}'


def change(stored, keys, value):
    holder = reduce(getitem, keys[:-1], stored)
    if value is GONE:
        del holder[keys[-1]]
    else:
        holder[keys[-1]] = value
    return stored


@pytest.mark.parametrize(
    ("keys", "value", "said"),
    [
        (("spec", "report", "paper"), "a4paper]{article}\\relax", "spec.report.paper"),
        (("spec", "report", "colors", "primary"), "red; } body { display: none", "spec.report.colors.primary"),
        (("spec", "criteria", "alpha"), GONE, "spec.criteria.alpha: it is missing"),
        (("spec", "criteria", "alpha"), "0.05", "spec.criteria.alpha"),
        (("spec", "report", "logo"), 3, "spec.report.logo"),
        (("spec", "title"), "\ud800", "spec.title"),
        (("versions", "mireport"), [], "versions.mireport"),
        (("data", "reading", "format"), "sav(file); print(1); c", "data.reading.format"),
        (("data", "reading", "header_row"), "1); print(1", "data.reading.header_row"),
        (("data", "reading", "groupings"), [], "data.reading.groupings"),
        (("fits", 0, "model"), "print(1)", "fits[0].model"),
        (("fits", 0, "chisq"), float("nan"), "fits[0].chisq"),
        (("fits", 0, "p"), 7.0, "fits[0].p"),
        (("samples", 0, "n"), -1, "samples[0].n"),
        (("fits", 0, "chisqr"), 1.0, "fits[0].chisqr"),
        (("tests", 0, "flagged"), "no", "tests[0].flagged"),
        (("latent", 0, "group"), "Nobody", "latent[0].group: 'Nobody' is not among the groups"),
        (("residuals", 0, "other"), "N9", "residuals[0].other: 'N9' is not among the items"),
        (("curves", 0, "grouping"), "age", "curves[0].grouping"),
        (("verdicts", 1), GONE, "verdicts"),
        (("calibration",), GONE, "calibration"),
        (("schema",), "1", "no format number"),
        (("schema",), 99, "newer mireport"),
    ],
    ids=ascii,
)
@pytest.mark.parametrize("version", [1, 2])
def test_the_message_names_the_fault(version, keys, value, said, tmp_path):
    stored = content("calibrated", version)
    with pytest.raises(InputError) as raised:
        Results.read(saved(change(stored, keys, value), tmp_path))
    assert said in str(raised.value)


@pytest.mark.parametrize("text", ["", "[]", "null", '{"schema": 1}', '{"schema": 2, "spec": {', "[" * 10**5], ids=len)
def test_another_kind_of_file_is_refused(text, tmp_path):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(InputError, match=r"results\.json is"):
        Results.read(tmp_path / "results.json")


def test_no_text_of_the_file_becomes_code(tmp_path):
    stored = content("calibrated", 2)
    stored["spec"]["title"] = stored["spec"]["report"]["lab"] = stored["versions"]["mireport"] = CODE
    stored["data"]["file"] = CODE.replace("/", "").replace("\\", "")
    for table in ("notices", "verdicts", "recommendations", "items"):
        for row in stored[table]:
            row |= dict.fromkeys(row.keys() & {"message", "reason", "text", "wording"}, CODE)
    text = json.dumps(stored)
    for name in ("gender", "Female", "Neuroticism", "N1", "1"):
        text = text.replace(f'"{name}"', json.dumps(name + CODE))
    written = Results.read(saved(json.loads(text), tmp_path)).write(tmp_path / "out", ["html", "tex"])
    forbidden = {".html": ["<script"], ".tex": ["\\relax{Z}"], ".R": ["\nZ()", ' Z("']}
    for path in written:
        for code in forbidden.get(path.suffix, ()):
            assert code not in path.read_text(encoding="utf-8"), path.name
    assert "&lt;script&gt;Z" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def mutate(stored, rng):
    """One value anywhere is removed or replaced, often by one of its own type, which the types alone let pass."""
    keys, value = [], stored
    while isinstance(value, dict | list) and value and (not keys or rng.random() < 0.9):
        keys.append(rng.choice(list(value) if isinstance(value, dict) else range(len(value))))
        value = value[keys[-1]]
    alike = {bool: [not value], int: [0, -1, 10**400], float: [0.0, -1.0, 1e308], str: ["", CODE], list: [[]]}
    choices = [GONE, None, *alike.get(type(value), [1, True]) * 2, rng.choice(["x", 1.5, [], {}])]
    new = rng.choice(choices)
    change(stored, keys, new)
    return keys, new


@pytest.mark.parametrize("seed", range(24))
def test_a_changed_file_renders_or_is_refused_and_nothing_is_written(seed, tmp_path, capsys):
    rng = random.Random(seed)
    stored = content(*FILES[seed % len(FILES)])
    mutation = mutate(stored, rng)
    status = main(["render", str(saved(stored, tmp_path)), "--out", str(tmp_path / "out"), "--format", "html"])
    assert status in (0, 2), mutation
    assert (tmp_path / "out/report.html").exists() == (status == 0), mutation
    if status:
        assert "results.json" in "".join(capsys.readouterr().err.split()), mutation
        assert not list(tmp_path.glob("out/*")), mutation
