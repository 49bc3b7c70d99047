"""No writer replaces an input, another study's output, or a file that is not as mireport left it."""

import hashlib
import json
import shutil
import zipfile
from pathlib import Path

import docx
import pandas as pd
import pytest

import mireport as api
from mireport.report.document import build_document
from mireport.report.look import Look
from mireport.report.write import write_document
from tests.folder.project import SPEC, STUDY, alpha_in, as_release_left_it, edit, files, put


def change_spec_and_data(home="."):
    edit(f"{home}/spec.yaml", "0.05", "0.01")
    edit(f"{home}/spec.yaml", "title: Worry", "title: Fretting")
    edit(f"{home}/spec.yaml", ", q5", "")
    pd.read_csv(f"{home}/data.csv")[3:].to_csv(f"{home}/data.csv", index=False)


@pytest.fixture
def twins():
    """a/spec.yaml and b/spec.yaml, which differ in their data alone."""
    for name, first in (("a", 0), ("b", 5)):
        put(f"{name}/spec.yaml", SPEC)
        pd.read_csv("data.csv")[first:].to_csv(f"{name}/data.csv", index=False)


def test_data_among_the_tables(mireport, no_work):
    put("tables/sample.csv", Path("data.csv").read_text())
    edit("spec.yaml", "data.csv", "tables/sample.csv")
    edit("spec.yaml", "formats: [json]", "formats: [html], tables: true")
    before, results = files("."), api.run("spec.yaml")
    no_work()
    assert "sample.csv is one of the inputs" in mireport("run spec.yaml --out .", 2)
    with pytest.raises(api.InputError, match="one of the inputs"):
        results.write(".")
    assert files(".") == before


def test_an_output_that_became_an_input_is_neither_replaced_nor_removed(mireport):
    edit("spec.yaml", "formats: [json]", "formats: [html], figures: true")
    mireport("run spec.yaml --out out")
    edit("spec.yaml", "figures: true", "figures: true, logo: out/figures/answers.png")
    assert "answers.png is one of the inputs" in mireport("run spec.yaml --out out", 2)
    edit("spec.yaml", "figures: true, ", "")
    mireport("run spec.yaml --out out")
    assert list(files("out/figures")) == ["answers.png"]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("run spec.yaml", name) for name in ("results.json", "report.html", "report.pdf", "report.docx", "lavaan.R")),
        *(("run spec.yaml", name) for name in ("report.tex", "tables/items.tex", "figures/answers.pdf")),
        ("run spec.yaml spec.yaml", "index.html"),
        *(("simulate study.yaml", name) for name in ("rates.csv", "study.json", "report.html")),
    ],
)
def test_own_file_is_refused_before_the_work(mireport, no_work, command, name):
    put("study.yaml", STUDY)
    put(f"out/{name}", "mine")
    no_work()
    assert str(Path("out", name)) in mireport(f"{command} --out out --format html,pdf,docx,tex", 2)
    assert files("out") == {name: b"mine"}


def test_own_files_of_other_names_are_no_obstacle(mireport):
    put("tables/my-tests.csv", "mine")
    edit("spec.yaml", "formats: [json]", "formats: [html], tables: true")
    mireport("run spec.yaml --out .")
    mireport("run spec.yaml --out . --format json")
    assert files("tables") == {"my-tests.csv": b"mine"}


def test_edited_report(mireport):
    mireport("run spec.yaml --out out --format docx")
    document = docx.Document("out/report.docx")
    document.add_paragraph("Our discussion.")
    document.save("out/report.docx")
    before = files("out")
    edit("spec.yaml", "0.05", "0.01")
    for command in ("run spec.yaml --out out", "render out"):
        assert "report.docx was changed" in mireport(f"{command} --format docx", 2)
        assert files("out") == before
    assert "left from an earlier analysis" in mireport("run spec.yaml --out out")
    assert files("out")["report.docx"] == before["report.docx"] and alpha_in("out") == 0.01


def test_specs_of_one_name_get_a_folder_each(mireport, twins, no_work):
    mireport("run a/spec.yaml")
    first = files("reports/spec")
    for _ in range(2):
        assert str(Path("reports/b-spec/results.json")) in mireport("run b/spec.yaml")
    no_work()
    assert "another study" in mireport("run b/spec.yaml --out reports/spec", 2)
    assert "another study" in mireport("render reports/b-spec --out reports/spec", 2)
    assert files("reports/spec") == first


def test_specs_on_one_data_file_are_two_studies(mireport):
    put("strict.yaml", SPEC.replace("0.05", "0.01"))
    put("study.yaml", STUDY)
    mireport("run spec.yaml --out out")
    assert "another study" in mireport("run strict.yaml --out out", 2)
    assert "another study" in mireport("simulate study.yaml --out out", 2)
    with pytest.raises(api.InputError, match="another study"):
        api.run("strict.yaml").write("out")
    assert alpha_in("out") == 0.05


def test_a_study_stays_itself_when_edited_and_moved(mireport, project, monkeypatch):
    mireport("run spec.yaml")
    shutil.copytree(project, project.with_name("moved"))
    monkeypatch.chdir(project.with_name("moved"))
    change_spec_and_data()
    mireport("run spec.yaml")
    assert alpha_in("reports/spec") == 0.01
    Path("spec.yaml").rename("renamed.yaml")
    mireport("run renamed.yaml --out reports/spec")


def test_manifest_names_no_place_or_person(mireport):
    edit("spec.yaml", "formats: [json]", "formats: [json], authors: [Smith]")
    mireport("run spec.yaml --out ../out")
    text = Path("../out/.mireport.json").read_text().lower()
    assert "results.json" in text and not any(word in text for word in ("smith", "spec.yaml", "data.csv", "worry"))


def test_manifest_cannot_reach_outside_its_folder(mireport):
    mireport("run spec.yaml --out out")
    manifest = json.loads(Path("out/.mireport.json").read_bytes())
    manifest["parts"]["analysis"]["files"]["../data.csv"] = [hashlib.sha256(b"mine").hexdigest()]
    manifest["parts"]["analysis"]["files"]["../notes.txt"] = [hashlib.sha256(b"mine").hexdigest()]
    put("notes.txt", "mine")
    put("out/.mireport.json", json.dumps(manifest))
    mireport("run spec.yaml --out out")
    assert Path("notes.txt").read_text() == "mine"


def test_python_without_a_spec_file():
    frame = pd.read_csv("data.csv")
    spec = api.run("spec.yaml").spec | {"data": {}}
    api.run(spec, frame).write("out")
    api.run(spec | {"criteria": {"alpha": 0.01}}, frame[3:]).write("out")
    assert alpha_in("out") == 0.01
    with pytest.raises(api.InputError, match="another study"):
        api.run(spec | {"title": "A second sample"}, frame[9:]).write("out")


def test_render_keeps_the_results_beside_it(mireport):
    mireport("run spec.yaml --out out")
    shutil.copy("out/results.json", "out/old.json")
    edit("spec.yaml", "0.05", "0.01")
    mireport("run spec.yaml --out out --format html")
    before = files("out")
    mireport("render out/old.json --format html", 2)
    assert files("out") == before


def test_write_document():
    def note(text):
        put("own/note.html.j2", '{% extends "mireport/page.html.j2" %}{% block content %}<p>{{ x }}</p>{% endblock %}')
        return build_document("note.html.j2", {"x": text}, Look(templates=Path("own")))

    write_document(note("first"), "out", ["html"])
    write_document(note("second"), "out", ["html"])
    edit("out/report.html", "second", "edited")
    api.run("spec.yaml").write("study", ["html"])
    for folder, words in (("out", "was changed"), ("study", "another report")):
        with pytest.raises(api.InputError, match=words):
            write_document(note("third"), folder, ["html"])
    assert write_document(note("third"), "study", ["html"], stem="note") == [Path("study/note.html")]


def test_init_keeps_a_file_called_like_its_schema(mireport):
    put("mireport.schema.json", "mine")
    mireport("init data.csv")
    assert Path("mireport.schema.json").read_text() == "mine"


class TestFolderWithoutManifest:
    def test_the_same_study_runs_again_and_edits_survive(self, mireport):
        edit("spec.yaml", "formats: [json]", "formats: [html, docx], tables: true")
        mireport("run spec.yaml")
        as_release_left_it("reports/spec")
        edit("reports/spec/lavaan.R", "library(lavaan)", "library(lavaan) # mine")
        put("reports/spec/report.pdf", "mine")
        before = files("reports/spec")
        change_spec_and_data()
        edit("spec.yaml", "[html, docx], tables: true", "[html]")
        assert "earlier-report.zip" in mireport("run spec.yaml")
        left = {".mireport.json", "results.json", "report.html", "lavaan.R", "report.pdf", "earlier-report.zip"}
        assert set(files("reports/spec")) == left and alpha_in("reports/spec") == 0.01
        with zipfile.ZipFile("reports/spec/earlier-report.zip") as archive:
            kept = {name: archive.read(name) for name in archive.namelist()}
        assert kept == {name: own for name, own in before.items() if name not in ("results.json", "report.pdf")}
        assert "earlier-report" not in mireport("run spec.yaml")

    def test_a_document_that_word_saved_is_refused(self, mireport):
        mireport("run spec.yaml --out out --format docx")
        as_release_left_it("out")
        document = docx.Document("out/report.docx")
        document.core_properties.revision = 2
        document.save("out/report.docx")
        assert "report.docx" in mireport("run spec.yaml --out out --format docx", 2)

    def test_another_study_is_told_apart(self, mireport, twins):
        mireport("run a/spec.yaml")
        as_release_left_it("reports/spec", "a/data.csv")
        before = files("reports/spec")
        assert "b-spec" in mireport("run b/spec.yaml")
        assert files("reports/spec") == before

    def test_render_and_then_run(self, mireport):
        mireport("run spec.yaml --out out --format html")
        as_release_left_it("out")
        mireport("render out --format docx")
        change_spec_and_data()
        mireport("run spec.yaml --out out")
        assert set(files("out")) == {".mireport.json", "results.json", "earlier-report.zip"}

    def test_simulate_and_the_index(self, mireport):
        put("study.yaml", STUDY)
        put("other.yaml", SPEC)
        commands = ["simulate study.yaml --jobs 1 --format html", "run spec.yaml other.yaml"]
        for command in commands:
            mireport(command)
        as_release_left_it("reports")
        edit("study.yaml", "replications: 2", "replications: 3")
        edit("spec.yaml", "title: Worry", "title: Fretting")
        for command in commands:
            mireport(command)
        assert {path.name for path in Path("reports").iterdir() if path.is_dir()} == {"study", "spec", "other"}
        assert "Fretting" in Path("reports/index.html").read_text("utf-8")
