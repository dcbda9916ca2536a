"""What the formats in XML share."""

import re
from xml.etree.ElementTree import Element, fromstring, indent, tostring

from jaxbn.errors import InputError

NOT_XML = r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]"


def document(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def parseable(text: str) -> str:
    """Without the declaration, whose encoding no longer holds once the text is decoded."""
    if "<!ENTITY" in text:
        raise InputError("it declares XML entities, which could expand without bound")
    return re.sub(r"^\s*<\?xml[^>]*>", "", text)


def root_of(text: str) -> Element:
    return fromstring(parseable(text))
