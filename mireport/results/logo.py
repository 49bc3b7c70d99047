"""A lab's logo, reduced to the picture alone: what is stored names no file and runs nothing."""

import base64
import io
from pathlib import Path
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

MediaType = Literal["image/png", "image/svg+xml"]

_MOST_PIXELS = (1800, 300)
_SVG = "{http://www.w3.org/2000/svg}"
_NOT_DRAWN = {f"{_SVG}{name}" for name in ("script", "foreignObject", "metadata", "title", "desc", "set", "animate")}
_LINKS = ("href", "{http://www.w3.org/1999/xlink}href")
_INNER_TARGETS = ("#", "data:image/png", "data:image/jpeg", "data:image/jpg")
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


class StoredLogo(TypedDict):
    """The logo on the report's first page."""

    media_type: MediaType
    base64: str


class Logo(NamedTuple):
    media_type: MediaType
    content: bytes


def read_logo(path: Path) -> Logo:
    """Raises OSError if the file cannot be read, and ValueError if it is no image."""
    content = path.read_bytes()
    return _drawing(content) if path.suffix.lower() == ".svg" else _bitmap(content, formats=None)


def encode_logo(logo: Logo) -> StoredLogo:
    return {"media_type": logo.media_type, "base64": base64.b64encode(logo.content).decode()}


def decode_logo(stored: StoredLogo) -> Logo:
    """Reduced again, since anyone may have written it. Raises ValueError if it is not what it claims to be."""
    content = base64.b64decode(stored["base64"], validate=True)
    return _drawing(content) if stored["media_type"] == "image/svg+xml" else _bitmap(content, formats=["PNG"])


def _bitmap(content: bytes, formats: list[str] | None) -> Logo:
    from PIL import Image

    stream = io.BytesIO()
    try:
        with Image.open(io.BytesIO(content), formats=formats) as image:
            image.thumbnail(_MOST_PIXELS)
            image.convert("RGBA").save(stream, "png")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("it is not an image") from error
    return Logo("image/png", stream.getvalue())


def _drawing(content: bytes) -> Logo:
    """Editors leave the paths of their files in comments, in metadata and in attributes of their own."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities="internal", remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise ValueError("it is not an image") from error
    if root.tag != f"{_SVG}svg":
        raise ValueError("it is not an image")
    unwanted = {element.tag for element in root.iter("*") if not element.tag.startswith(_SVG)} | _NOT_DRAWN
    etree.strip_elements(root, *unwanted, with_tail=False)
    for element in root.iter("*"):
        for name, value in element.items():
            if not _is_drawn(name, value):
                del element.attrib[name]
    etree.cleanup_namespaces(root)
    return Logo("image/svg+xml", etree.tostring(root))


def _is_drawn(attribute: str, value: str) -> bool:
    if attribute in _LINKS:
        return value.startswith(_INNER_TARGETS)
    return attribute == _XML_SPACE or not attribute.startswith(("{", "on"))
