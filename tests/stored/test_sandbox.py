"""A template can word a report, and cannot read or write a file."""

from dataclasses import dataclass

import pytest
from jinja2 import TemplateError

from mireport import Results
from mireport.report import figures, tables
from mireport.report.document import build_document
from mireport.report.grouping import groupings_of
from mireport.report.look import Look
from mireport.report.write import write_document
from tests.stored.files import content, saved


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    results = Results.read(saved(content("calibrated"), tmp_path_factory.mktemp("stored")))
    return {"results": results, "g": groupings_of(results)[0], "tables": tables, "figures": figures}


def build(body, context, folder):
    frame = '{% extends "mireport/page.html.j2" %}{% block content %}BODY{% endblock %}'
    (folder / "note.html.j2").write_text(frame.replace("BODY", body))
    return build_document("note.html.j2", context | {"file": str(folder / "own.svg")}, Look(templates=folder))


@pytest.mark.parametrize(
    "expression",
    [
        "look.templates.joinpath('own.svg').read_text()",
        "(look.templates / 'own.svg').write_text('changed')",
        "(look.templates | attr('joinpath'))('own.svg').unlink()",
        "look.of({'logo': file}).logo",
        "results.read(file)",
        "results.write(file ~ '.out', ['json'])",
        "g.results.tests.to_csv(file)",
        "results['tests'].to_csv(file)",
        "figures.sheet.io.open(file).read()",
        "apa.re.enum.sys.modules['os'].remove(file)",
        "figures.answers(g, look).export('svg')",
        "figures.sheet.Sheet.export(figures.answers(g, look), 'svg')",
    ],
)
def test_nothing_that_reads_or_writes_is_in_reach(expression, context, tmp_path):
    drawing = '<svg xmlns="http://www.w3.org/2000/svg"/>'
    (tmp_path / "own.svg").write_text(drawing)
    with pytest.raises(TemplateError):
        build(f"{{{{ {expression} }}}}", context, tmp_path)
    assert (tmp_path / "own.svg").read_text() == drawing


def test_a_figures_name_cannot_lead_out_of_its_folder(context, tmp_path):
    body = """{% import "macros.html.j2" as show with context %}
        {{ show.figure("../../outside", figures.answers(g, look), "Answers", "Bars") }}"""
    written = write_document(build(body, context, tmp_path), tmp_path / "out", ["tex"])
    (figure,) = (path for path in written if path.suffix == ".pdf")
    assert figure.resolve().parent == (tmp_path / "out/figures").resolve()


def test_the_documented_names_and_a_scripts_own_objects_work(context, tmp_path):
    @dataclass
    class Own:
        rate: float

    body = """<p>{{ g.name }} {{ apa.setting(g.alpha) }} {{ g.rows("tests", item=none, method="ccfa") | length }}
        {{ g.row("samples").group }} {{ cite("chen-2007") }} {{ ref(g.id("steps")) }} {{ look.paper }}
        {{ results.spec.calibration.seed }} {{ results.tables.samples | length }} {{ apa.percent(own.rate) }}</p>"""
    document = build(body, context | {"own": Own(0.08)}, tmp_path)
    assert document.content.find("p").text_content() == "gender .05 2 Male Chen, 2007 results.json a4 1 2 8%"


def test_a_labs_own_mistake_is_traced_to_its_line(context, tmp_path):
    with pytest.raises(TemplateError, match=r"note\.html\.j2, line 2: KeyError\('nobody-2020'\)"):
        build('\n{{ cite("nobody-2020") }}', context, tmp_path)


def test_a_template_cannot_change_what_is_stored(context, tmp_path):
    (tmp_path / "report.html.j2").write_text(
        '{% extends "mireport/page.html.j2" %}{% block content %}{% for own in [results, record.results] %}'
        "{{ own.tables.samples[0].update(n=1) }}{{ own.spec.criteria.update(alpha=0.5) }}"
        "{{ own.data.reading.clear() }}{{ own.versions.clear() }}{% endfor %}{% endblock %}"
    )
    before = context["results"].to_json()
    context["results"].write(tmp_path / "out", ["html"], templates=tmp_path)
    assert (tmp_path / "out/results.json").read_text(encoding="utf-8") == before == context["results"].to_json()
