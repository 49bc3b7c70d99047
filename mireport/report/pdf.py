"""The PDF, printed from the HTML by WeasyPrint. Only this module imports it, as it needs Pango."""

import contextlib
import copy
import io
import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mireport.report.document import Document, environment
from mireport.report.garbage import collection_paused
from mireport.report.pango import missing_pango
from mireport.report.text import warn_of_missing_letters

_BARE_POINT = re.compile(r"(?<![0-9])\.(?=[0-9])")


def pango_problem() -> str | None:
    """Why no PDF can be written on this machine and how to mend it, or None."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # WeasyPrint prints a banner before it raises
            import weasyprint  # noqa: F401
    except OSError:
        return missing_pango()
    return None


def to_pdf(document: Document) -> bytes:
    from weasyprint import CSS, HTML
    from weasyprint.text.fonts import FontConfiguration

    fonts, fetcher = FontConfiguration(), _fetcher()
    styles = environment(document.look.templates).get_template("pdf.css").render(look=document.look)
    sheet = CSS(string=styles, font_config=fonts, url_fetcher=fetcher)
    with _noting_missing_letters(), collection_paused():
        page = HTML(string=_for_print(document), url_fetcher=fetcher)
        return page.write_pdf(stylesheets=[sheet], font_config=fonts)


def _for_print(document: Document) -> str:
    tree = copy.deepcopy(document.tree)
    for element in tree.xpath("//style[@class='browser'] | //nav"):  # they would only slow the layout
        element.drop_tree()
    for heading in tree.iter("h1"):
        heading.set("data-running-head", document.running_head)
    # Pango would end a line within .070, after the point. A word joiner stops that, and is not copied from the PDF.
    for element in tree.body.iter():
        element.text = element.text and _BARE_POINT.sub(".\u2060", element.text)
        element.tail = element.tail and _BARE_POINT.sub(".\u2060", element.tail)
    return replace(document, tree=tree).html()


def _fetcher() -> Any:
    """Serves inlined data and, as `font:NAME`, the fonts that come with matplotlib. Nothing else can be read."""
    from weasyprint.urls import URLFetcher, URLFetcherResponse

    matplotlib: Any = find_spec("matplotlib")
    fonts = {f"font:{path.stem}": path for path in Path(matplotlib.origin).parent.glob("mpl-data/fonts/ttf/*.ttf")}

    class Fetcher(URLFetcher):
        def fetch(self, url: str, headers: Any = None) -> Any:
            return URLFetcherResponse(url, fonts[url].read_bytes()) if url in fonts else super().fetch(url, headers)

    return Fetcher(allowed_protocols={"data"})


@contextlib.contextmanager
def _noting_missing_letters() -> Iterator[None]:
    """WeasyPrint only logs a letter that no font has, and prints a box for it."""
    missing: set[str] = set()

    def note(record: logging.LogRecord) -> bool:
        if str(record.msg).startswith(".notdef") and isinstance(record.args, tuple):
            missing.add(str(record.args[0]))
            return False
        return True

    logger = logging.getLogger("weasyprint")
    logger.addFilter(note)
    try:
        yield
    finally:
        logger.removeFilter(note)
    warn_of_missing_letters(missing, "the PDF")
