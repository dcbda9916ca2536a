"""Numbers, ranges and the missing state as words that BIF allows, and back."""

import re
from urllib.parse import quote, unquote

from jaxbn.data.missing import MISSING_STATE

_END = r"(?:[^\W_]|[.+: -])+"
_SPELT_END = r"[A-Za-z0-9.%-]+"
RANGE = rf"\(({_END}), ({_END})\]"
SPELT_RANGE = rf"_from_({_SPELT_END})_to_({_SPELT_END})"
SPELT_NUMBER = rf"_number_({_SPELT_END})"
SPELT_MISSING = "_missing_"

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|[+-]inf(inity)?", re.A | re.I)
INTEGER = re.compile(r"[+-]?[0-9]+")
_WITHOUT_PLUS = re.compile(r"-?\d(\.\d+)?e\d+")  # how jaxbn 0.5 and earlier spelt 1e+17


def spelt_name(name: str) -> str:
    return f"_number_{quote(name)}" if _NUMBER.fullmatch(name) else name


def unspelt_name(word: str) -> str:
    return unquote(found[1]) if (found := re.fullmatch(SPELT_NUMBER, word)) else word


def spelt_state(state: str) -> str:
    if ends := re.fullmatch(RANGE, state):
        return "_from_{}_to_{}".format(*map(_spelt_end, ends.groups()))
    if state == MISSING_STATE:
        return SPELT_MISSING
    return state if INTEGER.fullmatch(state) else spelt_name(state)


def unspelt_state(word: str) -> str:
    if ends := re.fullmatch(SPELT_RANGE, word):
        return "({}, {}]".format(*map(_unspelt_end, ends.groups()))
    return MISSING_STATE if word == SPELT_MISSING else unspelt_name(word)


def _spelt_end(end: str) -> str:
    return end.replace("e", "%65") if _WITHOUT_PLUS.fullmatch(end) else quote(end)


def _unspelt_end(word: str) -> str:
    return word.replace("e", "e+") if _WITHOUT_PLUS.fullmatch(word) else unquote(word)
