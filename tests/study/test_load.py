import json

import pytest

from mireport.cli.app import main


@pytest.mark.parametrize(
    ("grid", "keys", "message"),
    [
        ({"item": 5}, {}, "(grid.item): There is no key 'item'. Did you mean 'items'?"),
        ({"items": [5, 2]}, {}, "(grid.items): '2' is out of range: it must be at least 3"),
        ({"group_sizes": []}, {}, "(grid.group_sizes): This is empty"),
        ({"loadings": {"strong": 1.2}}, {}, "(grid.loadings.strong): '1.2' is out of range"),
        ({"loadings": [[0.7] * 6]}, {}, "6 values for 5 items"),
        ([{"loadings": {"weak": 0.4}}, {"loadings": {"weak": 0.5}}], {}, "gives this name other values"),
        ({"thresholds": [1, 0]}, {}, "Thresholds must rise"),
        ({"thresholds": [0, 1], "categories": 5}, {}, "Remove one of the two keys"),
        ({"latent_mean": [[0.1, 0.2]]}, {}, "2 values for 2 groups"),
        ({"group_sizes": 100_000, "items": 100}, {}, "Use fewer people or items"),
        ({"threshold_dif": {"share": 0.2}}, {}, "The key 'size' is missing"),
        ({"threshold_dif": {"share": 0.05, "size": 0.5}}, {}, "0.05 of 5 items is 0 items"),
        ({"threshold_dif": {"direction": "mixed", "size": 0.5}}, {}, "mixed DIF needs two"),
        ({"loading_dif": {"direction": "higher", "size": 0.3}}, {}, "makes a standardised loading 1,"),
        ({"loading_dif": {"size": 0.8}}, {}, "makes a standardised loading -0.1,"),
        ({"items": list(range(3, 60)), "group_sizes": list(range(50, 100))}, {}, "more than 2,000 conditions"),
        ({"items": list(range(3, 60))}, {"replications": 100_000}, "over the limit of 5,000,000 samples"),
        ({}, {"analysis": {"anchors": 6}}, "no item 6 in a scale of 5"),
        ({"categories": 2}, {"analysis": {"methods": "tobit"}}, "tobit needs three or more categories"),
        ({}, {"analysis": {"methods": "lor", "baselines": []}}, "lor has only item tests"),
        ({}, {"report": {"logo": "none.png"}}, "none.png does not exist"),
    ],
)
def test_a_mistake_is_refused_with_its_line(write_study, tmp_path, capsys, grid, keys, message):
    assert main(["simulate", str(write_study(grid, **keys)), "--out", str(tmp_path / "out")]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert "study.json, line " in error
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("option", [["--replications", "0"], ["--replications", "100001"], ["--format", "xls"]])
def test_a_bad_option_is_refused(write_study, tmp_path, capsys, option):
    assert main(["simulate", str(write_study()), "--out", str(tmp_path / "out"), *option]) == 2
    assert option[0] in capsys.readouterr().err


def test_every_key_is_described(capsys):
    assert main(["schema", "--study"]) == 0
    schema = json.loads(capsys.readouterr().out)
    keys = [key for section in (schema, *schema["$defs"].values()) for key in section["properties"].items()]
    assert "threshold_dif" in dict(keys)
    # Pydantic does not repeat the description of a section that a key refers to.
    assert [name for name, key in keys if not key.get("description") and "$ref" not in key] == []
    assert all(section["description"] for section in schema["$defs"].values())
