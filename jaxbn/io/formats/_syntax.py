"""Parsing that formats share: the blocks in braces of BIF and Hugin's NET, and XML."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring, indent, tostring

from jaxbn.errors import InputError

STRING = r'"(?:[^"\\]|\\.)*+"'
# pyAgrum writes a range as [1;2.5[, without quotes.
BARE_RANGE = r"[\[(][\w.+-]+;[\w.+-]+[\[\])]"
C_COMMENT = r"(?<!:)//[^\r\n]*|/\*.*?(?:\*/|\Z)"  # the slashes of an address start none
NOT_XML = r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]"


class Block(NamedTuple):
    head: str  # the text before its opening brace
    statements: list[str]
    blocks: list["Block"]


def blocks_in(text: str, comment: str) -> list[Block]:
    """The outermost blocks, without the comments that the pattern `comment` finds."""
    tokens = re.compile(rf"{STRING}|{BARE_RANGE}|(?P<comment>{comment})|(?P<mark>[{{}};\"])", re.S)
    opened, pieces, start = [Block("", [], [])], [], 0
    for token in tokens.finditer(text):
        if token.lastgroup is None:
            continue
        pieces.append(text[start : token.start()])
        start, mark = token.end(), token["mark"]
        if mark is None:
            continue
        if mark == '"' or (mark == "}" and len(opened) == 1):
            line = text.count("\n", 0, start) + 1
            raise InputError(f"the {mark} on line {line} is unmatched")
        words, pieces = " ".join(pieces).strip(), []
        if mark == "{":
            opened[-1].blocks.append(inner := Block(words, [], []))
            opened.append(inner)
        elif words:
            opened[-1].statements.append(words)
        if mark == "}":
            opened.pop()
    if len(opened) > 1:
        raise InputError(f"it ends within {excerpt(opened[-1].head)}, before the closing brace")
    return opened[0].blocks


def unquoted(word: str) -> str:
    return word[1:-1].replace('\\"', '"') if re.fullmatch(STRING, word, re.S) else word


def excerpt(text: str) -> str:
    """Enough of the text for a message to point at the place."""
    return repr(" ".join(text.split())[:60])


def xml_document(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def parseable_xml(text: str) -> str:
    """Without the declaration, whose encoding no longer holds once the text is decoded."""
    if "<!ENTITY" in text:
        raise InputError(
            "it declares XML entities (<!ENTITY), which are unsafe to read; remove them"
        )
    return re.sub(r"^\s*<\?xml[^>]*>", "", text)


def xml_root(text: str) -> Element:
    return fromstring(parseable_xml(text))
