"""What results.json discloses, and what it takes along."""

import base64
import io
import json
import shutil
from importlib.resources import files

import lxml.html
import pytest
from PIL import Image

import mireport
from mireport import InputError, Results
from mireport.results.logo import read_logo
from tests.stored.files import content, saved

LAB_WORDS = "The lab wrote this."
SPEC = """
extends: secret-profile.yaml
data: {path: secret-data.csv}
groups: {column: school}
scale: {factors: {Textual: [x4, x5, x6]}}
calibration: {replications: 0}
report:
  authors: [Secret Author]
  logo: secret-crest.png
  templates: secret-templates
"""


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "hidden-folder"
    (folder / "secret-templates").mkdir(parents=True)
    (folder / "secret-templates/report.html.j2").write_text(
        f'{{% extends "mireport/report.html.j2" %}}{{% block method %}}<p>{LAB_WORDS}</p>{{% endblock %}}'
    )
    rows = (files("mireport.specs") / "data/holzinger.csv").read_text()
    (folder / "secret-data.csv").write_text(f"A title above the header\n{rows}")  # which gets a notice
    (folder / "secret-profile.yaml").write_text("report: {lab: Secret Lab}\ncriteria: {alpha: 0.01}")
    Image.new("RGB", (90, 30), "teal").save(folder / "secret-crest.png")
    (folder / "secret-spec.yaml").write_text(SPEC)
    (folder / "secret-blind.yaml").write_text(f"{SPEC}  anonymous: true\n")
    return folder


def page(folder):
    return lxml.html.parse(folder / "report.html").getroot()


def test_files_are_stored_by_name_without_their_folder(project):
    text = mireport.run(project / "secret-spec.yaml").to_json()
    assert "hidden-folder" not in text
    spec = json.loads(text)["spec"]
    assert (spec["data"]["path"], spec["extends"]) == ("secret-data.csv", "secret-profile.yaml")
    assert spec["report"]["authors"] == ["Secret Author"]


def test_anonymous_results_name_no_person_and_no_file(project, tmp_path):
    written = mireport.run(project / "secret-blind.yaml").write(tmp_path / "out", ["html"])
    for path in written:
        text = path.read_text(encoding="utf-8").lower()
        assert "secret" not in text and "hidden-folder" not in text and "image/png" not in text
    notices = Results.read(tmp_path / "out/results.json").tables["notices"]
    assert any("[data file]" in row["message"] for row in notices)
    assert LAB_WORDS in page(tmp_path / "out").text_content()


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("branded", ["/home/lab"]),
        ("anonymous", ["First Author", "Measurement Lab", "logo.png", "holzinger.csv", "lab.yaml"]),
    ],
)
def test_format_1_loses_its_paths_and_blinded_names_when_stored_again(name, texts, tmp_path):
    stored = content(name)
    again = Results.read(saved(stored, tmp_path)).to_json()
    for text in texts:
        assert text in json.dumps(stored) and text not in again


def test_the_logo_travels_with_the_results_and_templates_do_not(project, tmp_path, caplog):
    mireport.run(project / "secret-spec.yaml").write(tmp_path / "first", ["html"])
    assert LAB_WORDS in page(tmp_path / "first").text_content()
    shutil.rmtree(project)
    Results.read(tmp_path / "first/results.json").write(tmp_path / "second", ["html"])
    (source,) = page(tmp_path / "second").xpath("//img[@class='logo']/@src")
    assert Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))).getpixel((0, 0)) == (0, 128, 128, 255)
    assert "--templates" in caplog.text


@pytest.mark.parametrize("version", [1, 2])
def test_no_path_in_a_stored_file_is_followed(version, project, tmp_path, caplog):
    stored = content("branded", version) | {"logo": None}
    stored["spec"]["report"] |= {
        "logo": str(project / "secret-crest.png"),
        "templates": str(project / "secret-templates"),
    }
    Results.read(saved(stored, tmp_path)).write(tmp_path / "out", ["html"])
    shown = page(tmp_path / "out")
    assert "First Author" in shown.text_content() and LAB_WORDS not in shown.text_content()
    assert not shown.find_class("logo") and "do not hold their logo" in caplog.text


def test_an_svg_logo_keeps_only_its_picture(tmp_path):
    (tmp_path / "logo.svg").write_text(
        '<!DOCTYPE svg [<!ENTITY ns "http://www.w3.org/2000/svg">]><!-- /secret -->'
        '<svg xmlns="&ns;" xmlns:e="urn:editor" xmlns:xlink="http://www.w3.org/1999/xlink" e:file="/secret" '
        'onload="secret()"><metadata>secret</metadata><e:view>secret</e:view><script>secret()</script>'
        '<image xlink:href="file:///secret.png"/><rect id="a" width="9" fill="teal"/><use xlink:href="#a"/></svg>'
    )
    drawing = read_logo(tmp_path / "logo.svg").content.decode()
    assert "secret" not in drawing
    assert '<rect id="a" width="9" fill="teal"/><use xlink:href="#a"/>' in drawing


@pytest.mark.parametrize("media_type", ["image/png", "image/svg+xml", "text/html"])
def test_a_stored_logo_that_is_no_image_is_refused(media_type, tmp_path):
    stored = content("branded", 2)
    stored["logo"] = {"media_type": media_type, "base64": base64.b64encode(b"<p/>").decode()}
    with pytest.raises(InputError, match="damaged: logo"):
        Results.read(saved(stored, tmp_path))


def test_an_svg_logo_takes_in_no_other_file(tmp_path):
    (tmp_path / "other.txt").write_text("secret")
    (tmp_path / "logo.svg").write_text(
        f'<!DOCTYPE svg [<!ENTITY x SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
        '<svg xmlns="http://www.w3.org/2000/svg"><text>&x;</text></svg>'
    )
    with pytest.raises(ValueError, match="not an image"):
        read_logo(tmp_path / "logo.svg")
