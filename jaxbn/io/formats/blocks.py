"""The syntax that BIF and Hugin's NET share: statements that end in `;`, within braces."""

import re
from typing import NamedTuple

from jaxbn.errors import InputError

STRING = r'"(?:[^"\\]|\\.)*+"'
# pyAgrum writes a range as [1;2.5[, without quotes.
BARE_RANGE = r"[\[(][\w.+-]+;[\w.+-]+[\[\])]"
C_COMMENT = r"(?<!:)//[^\r\n]*|/\*.*?(?:\*/|\Z)"  # the slashes of an address start none


class Block(NamedTuple):
    head: str  # the text before its opening brace
    statements: list[str]
    blocks: list["Block"]


def blocks_in(text: str, comment: str) -> list[Block]:
    """The outermost ones, without what the pattern `comment` finds."""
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
            raise InputError(f"the {mark} on line {line} has no partner")
        words, pieces = " ".join(pieces).strip(), []
        if mark == "{":
            opened[-1].blocks.append(inner := Block(words, [], []))
            opened.append(inner)
        elif words:
            opened[-1].statements.append(words)
        if mark == "}":
            opened.pop()
    if len(opened) > 1:
        raise InputError(f"it ends within {excerpt(opened[-1].head)}")
    return opened[0].blocks


def unquoted(word: str) -> str:
    return word[1:-1].replace('\\"', '"') if re.fullmatch(STRING, word, re.S) else word


def excerpt(text: str) -> str:
    """Enough to find the place."""
    return repr(" ".join(text.split())[:60])
