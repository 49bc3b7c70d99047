"""What each format promises, and what a lab can change."""

import csv
import io
import os
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

import docx
import lxml.html
import pypdf
import pytest
from PIL import Image

from mireport import InputError, Results, Spec
from mireport.report import pdf
from mireport.report.document import build_document
from mireport.report.index import write_index
from mireport.report.latex import escape
from mireport.report.look import Look
from mireport.report.write import ReportError, write_document, write_results
from mireport.results import rows_by_table
from mireport.results.records.sample import NoticeRecord

ITEMS = ["<b>a</b>", r"\input{b}", "=1+c", "$d$ & 5%", "[e]_#~^", "{{ 7 * 7 }}"]
TITLE = "</title><script>x</script> \\end{document} \x07"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def pdf_text(path):
    return " ".join(page.extract_text() for page in pypdf.PdfReader(path).pages)


def compile_latex(program, folder):
    command = [program, "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace").stdout
    assert "Output written" in log, log[-1500:]
    assert "Overfull \\hbox" not in log
    return pdf_text(folder / "report.pdf")


@pytest.fixture(scope="module")
def awkward(simulate, tmp_path_factory):
    """A report whose every label means something in one of the formats."""
    folder = tmp_path_factory.mktemp("awkward")
    results = simulate(ITEMS, ("@young", "_old--'\"`"), shifted=[2], factor="<i>", title=TITLE, report={"tables": True})
    write_results(results, folder, ["html", "docx", "tex"])
    return folder


def test_pdf(written):
    reader = pypdf.PdfReader(written / "report.pdf")
    starts = {
        entry.title: reader.get_destination_page_number(entry) for entry in reader.outline[1] if isinstance(entry, dict)
    }
    assert (starts["Verdict"], starts["Method"]) == (0, 1)
    contents = reader.pages[1].extract_text().partition("Contents")[2].partition("Method\n")[0]
    listed = re.findall(r"([A-Z][a-z ]+?)[. ]*(\d+)", contents)
    assert {title: int(number) - 1 for title, number in listed} == starts
    assert starts["Appendix"] <= 8
    assert "Measurement invariance report" in reader.pages[3].extract_text()
    assert round(reader.pages[0].mediabox.height) == 842
    for font in reader.pages[0]["/Resources"]["/Font"].values():
        assert "/FontFile2" in font["/DescendantFonts"][0]["/FontDescriptor"]


def test_word_has_heading_styles_and_described_pictures(written):
    document = docx.Document(written / "report.docx")
    headings = [paragraph.text for paragraph in document.paragraphs if paragraph.style.name == "Heading 1"]
    assert headings == [heading.text for heading in lxml.html.parse(written / "report.html").iter("h2")]
    assert len(document.inline_shapes) == len(list(written.glob("figures/*.png")))
    assert all(shape._inline.docPr.get("descr") for shape in document.inline_shapes)
    assert all(table.rows[0]._tr.xpath("w:trPr/w:tblHeader") for table in document.tables)


def test_figures_come_in_three_formats(written):
    names = {"answers", "effect-sizes", "implied", "expected-scores", "latent-differences", "power", "residuals"}
    assert {path.name for path in written.glob("figures/*")} == {
        f"{n}.{k}" for n in names for k in ("svg", "pdf", "png")
    }
    with Image.open(written / "figures/power.png") as image:
        assert round(image.info["dpi"][0]) == 300


def test_html_needs_nothing_else(written):
    page = lxml.html.parse(written / "report.html").getroot()
    assert all(source.startswith("data:") for source in page.xpath("//@src"))
    assert not page.xpath("//script | //link | //style[contains(., 'url(')]")


def test_users_text_stays_text(awkward):
    page = lxml.html.parse(awkward / "report.html").getroot()
    assert not page.xpath("//script")
    assert page.findtext(".//h1").startswith(TITLE[:-2])
    assert page.get_element_by_id("items").xpath(".//tbody/tr/td[1]/text()") == ITEMS
    assert [row.cells[0].text for row in docx.Document(awkward / "report.docx").tables[2].rows[2:]] == ITEMS
    for path in awkward.glob("tables/*.csv"):
        cells = [cell for row in csv.reader(io.StringIO(path.read_text(encoding="utf-8-sig"))) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]
    assert "'=1+c" in (awkward / "tables/items.csv").read_text(encoding="utf-8")


@needs("pdflatex")
def test_pdflatex_compiles_awkward_labels_as_text(awkward):
    printed = "".join(compile_latex("pdflatex", awkward).split())
    assert [item for item in ITEMS[:4] if item.replace(" ", "") not in printed] == []


@needs("xelatex")
def test_xelatex_compiles_other_alphabets(simulate, tmp_path):
    write_results(simulate(groups=("Россия", "Ελλάδα")), tmp_path, ["tex"])
    assert "xelatex, twice" in (tmp_path / "report.tex").read_text(encoding="utf-8").splitlines()[0]
    assert "Россия" in compile_latex("xelatex", tmp_path)


def test_latex_tells_symbols_from_words():
    assert escape("Δχ² −.5") == r"\ensuremath{\Delta}\ensuremath{\chi}\textsuperscript{2} \ensuremath{-}.5"
    assert escape("και Ελλάδα 中国, Müller") == r"\othertext{και Ελλάδα} \widetext{中国}, Müller"


@needs("soffice")
def test_libreoffice_opens_the_word_file(written, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", tmp_path, written / "report.docx"]
    subprocess.run(command, check=True, capture_output=True)
    assert "partial scalar invariance" in pdf_text(tmp_path / "report.pdf")


@needs("chromium")
def test_page_does_not_scroll_sideways_on_a_phone_or_a_desktop(written, tmp_path):
    """Frames give exact widths; a headless window cannot be as narrow as a phone."""
    frames = "".join(
        f'<iframe width="{width}" src="{(written / "report.html").as_uri()}"></iframe>' for width in (360, 1280)
    )
    script = "document.title = [...document.querySelectorAll('iframe')].map(frame => {"
    script += "const page = frame.contentDocument.documentElement; return page.scrollWidth - page.clientWidth})"
    (tmp_path / "frames.html").write_text(f'<body onload="{script}">{frames}')
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update "
    flags += "disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    run = subprocess.run([*command, (tmp_path / "frames.html").as_uri()], capture_output=True, text=True, timeout=60)
    assert "<title>0,0</title>" in run.stdout


def test_long_item_names_are_numbered(simulate, page):
    questions = [f"How often in the last two weeks have you felt {word}?" for word in "abcdef"]
    shown = page(simulate(questions, shifted=[2]))
    rows = [[cell.text for cell in row[:2]] for row in shown.get_element_by_id("items").find(".//tbody")]
    assert rows == [[f"No.\u00a0{place}", question] for place, question in enumerate(questions, 1)]
    verdict = shown.xpath("//section[h2='Verdict']")[0].text_content()
    assert f"Item No.\u00a03 (“{questions[2]}”)" in verdict
    assert verdict.count("How often") == 1


@pytest.fixture
def lab(tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/report.html.j2").write_text(
        '{% extends "mireport/report.html.j2" %}'
        "{% block method %}<h2>Our method</h2><p>Preregistered for {{ g.name }}.</p>"
        "<table><tr><td>Wave</td><td>17</td></tr></table>{% endblock %}"
    )
    Image.new("RGB", (90, 30), "teal").save(tmp_path / "crest.gif")
    return {
        "authors": ["First Author"],
        "lab": "Measurement Lab",
        "logo": str(tmp_path / "crest.gif"),
        "templates": str(tmp_path / "templates"),
        "colors": {"primary": "#123456", "accent": None},
    }


def run_with(results, **settings):
    """The results as a run would have left them, had its spec had these settings."""
    spec = results.origin.model_dump()
    spec["report"] |= settings
    return Results.of_run(Spec.model_validate(spec), results.data, [results.tables])


def contents(folder):
    """All the text of the HTML, Word and LaTeX reports, metadata included."""
    with zipfile.ZipFile(folder / "report.docx") as word:
        inside = "".join(word.read(name).decode() for name in word.namelist() if name.endswith(".xml"))
    return [inside, *((folder / name).read_text(encoding="utf-8") for name in ("report.html", "report.tex"))]


def test_a_lab_changes_every_format(study, lab, tmp_path):
    write_results(run_with(study("failed"), **lab, paper="letter"), tmp_path, ["html", "pdf", "docx", "tex"])
    for content in [*contents(tmp_path), pdf_text(tmp_path / "report.pdf")]:
        assert all(part in content for part in ("Preregistered for group.", "First Author", "Measurement Lab"))
        assert "We tested" not in content and "private-folder" not in content
    assert all("123456" in content for content in contents(tmp_path))
    first = pypdf.PdfReader(tmp_path / "report.pdf").pages[0]
    assert (first.mediabox.height, first.images[0].image.size) == (792, (90, 30))


def test_anonymous(study, lab, tmp_path):
    notice = NoticeRecord(code="encoding", message="private-name.csv is not in UTF-8.", prominent=True, stage="data")
    results = replace(study("failed"), tables=study("failed").tables | {"notices": rows_by_table([notice])["notices"]})
    results = run_with(results, **lab, anonymous=True, tables=True, figures=True)
    written = write_results(results, tmp_path, ["html", "pdf", "docx", "tex"])
    described = [str(pypdf.PdfReader(path).metadata) + pdf_text(path) for path in written if path.suffix == ".pdf"]
    for content in [*contents(tmp_path), *described, *(path.read_bytes().decode("latin-1") for path in written)]:
        for secret in ("First Author", "Measurement Lab", "crest", "private-", tmp_path.name, "image/png;"):
            assert secret not in content


def test_rendering_reads_no_file_that_a_template_names(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "outside.png")
    (tmp_path / "note.html.j2").write_text(
        '{% extends "mireport/page.html.j2" %}{% block title %}Note{% endblock %}'
        '{% block content %}<p>{{ words }}</p><img alt="" src="{{ address }}">{% endblock %}'
    )
    context = {"words": "Only this", "address": (tmp_path / "outside.png").as_uri()}
    document = build_document("note.html.j2", context, Look(templates=tmp_path))
    write_document(document, tmp_path, ["pdf", "docx", "tex"], stem="note")
    (printed,) = pypdf.PdfReader(tmp_path / "note.pdf").pages
    assert "Only this" in printed.extract_text() and not printed.images
    assert not docx.Document(tmp_path / "note.docx").inline_shapes
    assert "includegraphics" not in (tmp_path / "note.tex").read_text()


def test_a_missing_logo_or_a_broken_template_is_explained(study, lab, tmp_path):
    with pytest.raises(ReportError, match=r"logo .*gone\.png is left out") as raised:
        write_results(run_with(study("failed"), logo=str(tmp_path / "gone.png")), tmp_path, ["html"])
    assert tmp_path / "report.html" in raised.value.written
    (tmp_path / "templates/report.html.j2").write_text("\n{% block %}")
    with pytest.raises(ReportError, match=r"report\.html\.j2, line 2"):
        write_results(run_with(study("failed"), **lab), tmp_path, ["html"])


def test_without_pango_the_rest_is_written(study, tmp_path, monkeypatch, capsys):
    (tmp_path / "weasyprint.py").write_text("print('a banner')\nraise OSError('cannot load library libpango')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    assert "needs the Pango library" in pdf.pango_problem()
    with pytest.raises(ReportError, match=r"(?s)Pango.*mireport render .*results\.json") as raised:
        write_results(study("failed"), tmp_path / "out", ["pdf", "html"])
    assert sorted(raised.value.written) == sorted((tmp_path / "out").glob("[!.]*"))
    assert [path.name for path in raised.value.written] == ["results.json", "lavaan.R", "report.html"]
    assert capsys.readouterr().out == ""


def test_json_writes_no_report_and_an_unknown_format_is_refused(study, tmp_path):
    assert write_results(study("failed"), tmp_path, ["json"]) == [tmp_path / "results.json"]
    with pytest.raises(InputError, match="'doc' is not a report format"):
        write_results(study("failed"), tmp_path, ["doc"])
    assert not list(tmp_path.glob("report.*"))


def test_index(study, tmp_path):
    study("partial").write(tmp_path / "a #1", ["json"])
    path = write_index(tmp_path, [("a #1", study("partial")), ("bad", "line 3: <unknown> key")])
    page = lxml.html.parse(path).getroot()
    assert page.xpath("//main//a/@href") == ["./a%20%231/results.json"]
    assert "Partial scalar" in page.xpath("//td/text()")
    assert page.findtext(".//pre") == "line 3: <unknown> key"
