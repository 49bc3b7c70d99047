"""Loading specs, and what is said about their mistakes."""

import json
import pickle
from pathlib import Path

import pytest

from mireport.errors import InputError
from mireport.spec.fields import Document
from mireport.spec.load import departures, load_file, load_spec, locate, with_replications
from mireport.spec.phrases import in_spec
from mireport.spec.schema import Spec, json_schema

YAML = """\
data:
  path: data.csv
groups:
  column: country
scale:
  factors:
    Worry: [w1, w2, w3, w4]
"""
TOML = """\
# path = "old.csv"
[data]
path = "data.csv"
[[groups]]
column = "country"
[scale.factors]
Worry = [
  "w1", "w2",
  "w3", "w4",
]
"""
MAPPING = {
    "data": {"path": "data.csv"},
    "groups": {"column": "country"},
    "scale": {"factors": {"Worry": ["w1", "w2", "w3", "w4"]}},
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="spec.yaml", encoding="utf-8"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def problems(source):
    with pytest.raises(InputError) as caught:
        load_spec(source)
    return caught.value.problems


def test_all_forms_give_the_same_spec():
    spec = load_spec(saved(YAML))
    assert spec.data.path == Path.cwd() / "data.csv" and spec.groups[0].column == "country"
    assert spec == load_spec(saved(TOML, "spec.TOML")) == load_spec(saved(json.dumps(MAPPING), "spec.json"))
    assert spec == load_spec(MAPPING) == Spec(**MAPPING) == pickle.loads(pickle.dumps(spec))


def test_the_dump_is_a_spec():
    more = "partial: {intercepts: w1, thresholds: [w2]}\ncriteria: {delta_cfi: {loadings: -0.02}}\nanchors: w3\n"
    spec = load_spec(saved(YAML + more + "report: {colors: {primary: '#ABC'}}\ntime: {column: t, id: p}"))
    assert (spec.partial.thresholds, spec.anchors, spec.report.colors.primary) == (["w2", "w1"], ["w3"], "#aabbcc")
    assert spec.criteria.delta_cfi == {"loadings": -0.02, "thresholds": -0.01, "intercepts": -0.01, "residuals": -0.01}
    assert load_spec(saved(json.dumps(spec.model_dump(mode="json")), "again.json")) == spec


def test_labels_stay_as_written():
    spec = load_spec(
        saved(YAML.replace("country", "country\n  reference: NO\n  labels: {010: on, 1.10: 1e3, 0: None}"))
    )
    assert (spec.groups[0].reference, spec.groups[0].labels) == ("NO", {"010": "on", "1.10": "1e3", "0": "None"})


@pytest.mark.parametrize(
    ("title", "encoding"),
    [("Größe", "cp1252"), ("Größe", "utf-16"), ("é 👩‍🔧 ✅", "utf-8-sig"), ("é 👩‍🔧 ✅", "utf-8")],
)
def test_as_editors_save_it(title, encoding):
    text = f"title:\u00a0{title}\n{YAML}".replace("\n", "\r\n")
    assert load_spec(saved(text, encoding=encoding)).title == title


@pytest.mark.parametrize(
    ("addition", "words"),
    [
        ("  revrse: [w1]", ["Did you mean 'reverse'"]),
        ("  reverse: [w5]", ["'w5' is not an item"]),
        ("alpha: 0.01", ["Move it to criteria.alpha"]),
        ("criteria.alpha: 0.01", ["nested keys"]),
        ("criteria: {alpha: 5}", ["below 1"]),
        ("criteria: {alpha: '0,05'}", ["with a point"]),
        ("criteria: {alpha: nan}", ["a number"]),
        ("criteria: {delta_cfi: 0.01}", ["a drop is negative"]),
        ("criteria: {delta_rmsea: {loading: 0.01}}", ["Did you mean 'loadings'"]),
        ("analysis: {methods: [cfa]}", ["Did you mean 'ccfa'"]),
        ("analysis: {methods: [grm], primary: ccfa}", ["not among analysis.methods"]),
        ("criteria: {alpha:0.01}", ["'alpha:0.01'", "a space after each colon"]),
        ("criteria: { alpha:0.01 , cfi: 0.9 }", ["'alpha:0.01'"]),
        ("partial: { w1, w2 }", ["'w1'", "square brackets"]),
        ("partial: { w1 }", ["'w1'"]),
        ("  wording: {w1: I feel sad, blue or down}", ["'blue or down'", "quotes around text with a comma"]),
        ("analysis: ccfa", ["The keys are methods"]),
        ("calibration: {replications: 1000000}", ["at most 100,000"]),
        ("partial: {loading: [w1]}", ["Did you mean 'loadings'"]),
        ("partial: {loadings: [w1, w2, w3, w4]}", ["every item of Worry"]),
        ("anchors: []", ["empty"]),
        ("report: {colors: {accent: red}}", ["hex colour"]),
        ("  residual_covariances: [[w1, w2, w3]]", ["[[a, b]]"]),
        ("  residual_covariances: [[w1, w1]]", ["itself"]),
        ("time: {waves: {A: t1, B: '{item}_2'}}", ["must hold {item}"]),
        ("time: {column: wave}", ["`id`"]),
        ("weights: w", ["Move it to data.weights"]),
        ("analysis: {cluster: school}", ["Move it to data.cluster"]),
        ("analysis: {psu: school}", ["under data", "`cluster: COLUMN`"]),
        ("    Other: [w4]", ["1 item", "three"]),
        ("  orthogonal: [Wory]", ["'Wory' is not a factor", "Worry"]),
        ("    General: [Worry, x, y]", ["second-order"]),
        ("  higher_order: {G: [Worry]}", ["scale.second_order"]),
        ("  bifactor: true", ["scale.orthogonal"]),
        ("    Worry: [a, b, c]", ["given twice"]),
        ("\treverse: [w1]", ["not tabs"]),
        ("extends: lab.yaml", ["lab.yaml does not exist"]),
    ],
)
def test_mistake_is_placed_and_explained(addition, words):
    (message,) = problems(saved(YAML + addition + "\n"))
    assert message.startswith("spec.yaml, line 8") and all(word in message for word in words), message


def test_all_mistakes_at_once_and_no_echoes():
    text = YAML.replace("column", "colunm") + "  revrse: [w1]\nanchors: [w9]\ncriteria: {alpha: 2}\n"
    assert sorted(message.split(" (")[0] for message in problems(saved(text))) == [
        f"spec.yaml, line {line}" for line in (10, 4, 8, 9)
    ]


def test_lines_in_toml_and_json():
    spec = load_spec(saved(TOML, "spec.toml"))
    assert locate(spec, "data", "path") == "spec.toml, line 3 (data.path)"
    assert locate(spec, "groups", 0, "column") == "spec.toml, line 5 (groups.column)"
    assert locate(spec, "scale", "factors", "Worry", 2) == "spec.toml, line 9 (scale.factors.Worry)"
    spec = load_spec(saved(json.dumps(MAPPING, indent="\t"), "spec.json"))
    assert locate(spec, "groups", 0, "column") == "spec.json, line 6 (groups.column)"
    assert locate(load_spec(MAPPING), "groups", 0, "column") == "groups.column"


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("spec.yaml", "# nothing\n", "is empty"),
        ("spec.yaml", "a,b\n1,2\n", "not a spec"),
        ("spec.yaml", "title: " + "x" * 1_000_000, "over the limit"),
        ("spec.yaml", "a: &a [*a]", "over the limit"),
        ("spec.json", "[" * 5000, "over the limit"),
        ("spec.json", '{"title": "a",\n"title": "b"}', "given twice"),
        ("spec.json", '{"title": "a",\n}', "line 2"),
        ("spec.toml", "title = 'a'\ntitle = 'b'\n", "line 2"),
        ("spec.yaml", YAML.replace("w4", ", ".join(f"x{number}" for number in range(300))), "limit of 200"),
    ],
    ids=lambda value: value[:20],
)
def test_unusable_files(name, text, words):
    assert words in problems(saved(text, name))[0]


def test_extends_merges_keys_and_keeps_each_files_paths():
    saved(
        "[criteria]\nalpha = 0.01\ncfi = 0.9\n[report]\nlogo = 'art\\logo.png'\nformats = ['pdf', 'docx']",
        "lab/all.toml",
    )
    saved("extends: all.toml\ncriteria: {rule: combined}\ncalibration: {replications: 900, seed: 4}", "lab/lab.yaml")
    spec = load_spec(saved(YAML + "extends: lab/lab.yaml\ncriteria:\nreport: {formats: html}\n"))
    assert (spec.criteria.alpha, spec.criteria.rule, spec.report.formats) == (0.01, "combined", ["html"])
    assert spec.report.logo == Path.cwd() / "lab" / "art" / "logo.png"
    assert locate(spec, "criteria", "cfi") == f"{Path('lab/all.toml')}, line 3 (criteria.cfi)"
    assert departures(spec) == []


@pytest.mark.parametrize("line", ["criteria: {alpha: null}", "criteria:", "criteria:\n  alpha:"])
def test_key_without_a_value_takes_its_default(line):
    assert load_spec(saved(YAML + line)) == load_spec(MAPPING)


def test_null_restores_the_default_of_a_whole_section():
    lab = "criteria: {alpha: 0.01}\npartial: {loadings: w1}\ntime: {column: t, id: p}\ngroups: {labels: {1: Male}}"
    saved(lab, "lab.yaml")
    nulls = {"extends": "lab.yaml", "criteria": None, "partial": None, "time": None}
    mapping = MAPPING | nulls | {"groups": {"column": "country", "labels": None}}
    for source in (mapping, saved(json.dumps(mapping)), saved(json.dumps(mapping), "spec.json")):
        assert load_spec(source).model_dump(exclude={"extends"}) == load_spec(MAPPING).model_dump(exclude={"extends"})


def test_spec_built_in_python_follows_extends():
    saved("criteria: {alpha: 0.01, cfi: 0.9}", "lab.yaml")
    spec = load_spec(Spec(**MAPPING, extends="lab.yaml", criteria={"cfi": 0.95}))
    assert (spec.criteria.alpha, spec.criteria.cfi) == (0.01, 0.95)
    assert [row["key"] for row in departures(spec)] == ["criteria.cfi"]


def test_departures():
    saved("criteria: {alpha: 0.01, cfi: 0.9}\ncalibration: {replications: 900, seed: 4}\n", "lab.yaml")
    own = "criteria: {alpha: .010, cfi: 0.95, rmsea: 0.1, delta_cfi: {loadings: -0.02}}\ncalibration: {seed: 5}\n"
    spec = load_spec(saved(YAML + "extends: lab.yaml\nanalysis: {missing: listwise}\n" + own))
    assert [tuple(row.values()) for row in departures(with_replications(spec, 0))] == [
        ("criteria.rmsea", "0.08", "0.1"),
        ("criteria.cfi", "0.9", "0.95"),
        ("criteria.delta_cfi.loadings", "-0.01", "-0.02"),
        ("calibration.replications", "900", "0"),
    ]
    assert departures(load_spec(MAPPING | {"criteria": {"alpha": 0.1}})) == []


@pytest.mark.parametrize(
    ("lab", "own", "expected"),
    [
        ("anchors: w1", "", []),
        ("partial: {loadings: w1}", "partial: none", []),
        ("anchors: Auto", "anchors: w1", [("anchors", "auto", "declared")]),
        ("partial: none", "partial: auto", [("partial", "none", "auto")]),
    ],
)
def test_a_policy_can_be_departed_from_and_named_items_cannot(lab, own, expected):
    saved(lab, "lab.yaml")
    assert [tuple(row.values()) for row in departures(load_spec(saved(f"{YAML}extends: lab.yaml\n{own}")))] == expected


def test_mistake_in_the_labs_file_is_placed_there():
    saved("\ncriteria: {alpha: 5}\n", "lab.yaml")
    (message,) = problems(saved(YAML + "extends: lab.yaml\ncriteria: {alpha: 0.05}\n"))
    assert message.startswith("lab.yaml, line 2")


def test_another_model_gets_the_same_service():
    class Study(Document):
        population: Path
        sizes: list[int]

    study = load_file(saved("population: p.json\nsizes: [200]\n", "studies/a.yaml"), Study)
    assert (study.population, study.sizes) == (Path.cwd() / "studies" / "p.json", [200])
    with pytest.raises(InputError, match=r"line 2 .*Did you mean 'sizes'"):
        load_file(saved("population: p.json\nsize: [200]\n"), Study)


def test_every_key_is_described_and_documented():
    schema, manual = json.loads(json_schema()), (Path(__file__).parents[2] / "docs" / "spec.md").read_text("utf-8")
    for section in (schema, *schema["$defs"].values()):
        assert section["additionalProperties"] is False
        for name, key in section["properties"].items():
            assert key["description"] and f"{name}`" in manual, name


@pytest.mark.parametrize(
    "name", ["a b", "../a/b.csv", ".inf", "...", "null", "1.0", "a: [b], #c", 'a"\\b', "😀\u00a0a\tb"]
)
def test_a_name_written_for_a_spec_is_read_back_as_it_was(name):
    Path("spec.yaml").write_text(
        f"groups: {{column: {in_spec(name)}}}\nscale:\n  factors:\n    {in_spec(name)}: [a, b, c]\n", "utf-8"
    )
    spec = load_spec("spec.yaml")
    assert (spec.groups[0].column, list(spec.scale.factors)) == (name, [name])
