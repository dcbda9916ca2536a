"""Rewriting names and states that a format does not allow, and restoring them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from urllib.parse import quote, unquote

from jaxbn.data.missing import MISSING_STATE
from jaxbn.errors import listed, repeated, warn

_BOUND = r"(?:[^\W_]|[.+: -])+"
_ENCODED_BOUND = r"[A-Za-z0-9.%-]+"
RANGE = rf"\(({_BOUND}), ({_BOUND})\]"
ENCODED_RANGE = rf"_from_({_ENCODED_BOUND})_to_({_ENCODED_BOUND})"
ENCODED_NUMBER = rf"_number_({_ENCODED_BOUND})"
ENCODED_MISSING = "_missing_"

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|[+-]inf(inity)?", re.A | re.I)
INTEGER = re.compile(r"[+-]?[0-9]+")
_WITHOUT_PLUS = re.compile(r"-?\d(\.\d+)?e\d+")  # how jaxbn 0.5 and earlier spelt 1e+17
_IDENTIFIER = re.compile(r"[A-Za-z]\w*", re.ASCII)
_SERIAL = re.compile(r"(?:[nN]|[nN]ode_?|C)?\d+")  # as programs number the nodes they draw


def encode_name(name: str) -> str:
    """BIF does not allow a number as a name."""
    return f"_number_{quote(name)}" if _NUMBER.fullmatch(name) else name


def decode_name(word: str) -> str:
    return unquote(found[1]) if (found := re.fullmatch(ENCODED_NUMBER, word)) else word


def encode_state(state: str) -> str:
    """A range, a decimal number or the missing state as a word that BIF allows."""
    if ends := re.fullmatch(RANGE, state):
        return "_from_{}_to_{}".format(*map(_encode_bound, ends.groups()))
    if state == MISSING_STATE:
        return ENCODED_MISSING
    return state if INTEGER.fullmatch(state) else encode_name(state)


def decode_state(word: str) -> str:
    if ends := re.fullmatch(ENCODED_RANGE, word):
        return "({}, {}]".format(*map(_decode_bound, ends.groups()))
    return MISSING_STATE if word == ENCODED_MISSING else decode_name(word)


def _encode_bound(end: str) -> str:
    return end.replace("e", "%65") if _WITHOUT_PLUS.fullmatch(end) else quote(end)


def _decode_bound(word: str) -> str:
    return word.replace("e", "e+") if _WITHOUT_PLUS.fullmatch(word) else unquote(word)


def identifiers_for(labels: Sequence[str], keywords: Container[str] = ()) -> list[str]:
    """A distinct identifier for each label. A label that is a valid one stays as it is."""
    own = {label for label in labels if _IDENTIFIER.fullmatch(label) and label not in keywords}
    taken, tries, identifiers = set(own), Counter[str](), []
    for label in labels:
        identifier = stem = _stem(label)
        while label not in own and (identifier in taken or identifier in keywords):
            tries[stem] += 1
            identifier = f"{stem}_{tries[stem]}"
        taken.add(identifier)
        identifiers.append(identifier)
    return identifiers


def _stem(label: str) -> str:
    """Do not change this: reading a file written earlier relies on getting the same stems."""
    if _IDENTIFIER.fullmatch(label):
        return label
    text = re.sub(r"(?:^|(?<=_))-(?=[\d.]|inf)", "minus_", encode_state(label))
    text = re.sub(r"^_number_|%[0-9A-F]{2}", "_", unicodedata.normalize("NFKD", text))
    unaccented = "".join(letter for letter in text if not unicodedata.combining(letter))
    stem = "_".join(re.findall("[A-Za-z0-9]+", unaccented))
    return stem if _IDENTIFIER.fullmatch(stem) else f"x{stem}"


def are_derived_from_labels(labels: Mapping[str, str]) -> bool:
    """If so, the labels are the real names. Otherwise they only describe the nodes or states."""
    return not repeated(labels.values()) and all(
        _stem(label) in (identifier, re.sub(r"_\d+$", "", identifier))
        for identifier, label in labels.items()
    )


def names_of_numbered(labels: Mapping[str, str]) -> dict[str, str]:
    """For each identifier its label if the nodes are only numbered, and otherwise itself."""
    if all(map(_SERIAL.fullmatch, labels)):
        if not (twice := repeated(labels.values())):
            return dict(labels)
        warn(
            f"several nodes have the label {listed(twice, 4)}, so all nodes are named by their "
            "numbers; make the labels distinct to use them as names"
        )
    return {identifier: identifier for identifier in labels}


def names_of_nodes(labels: Mapping[str, str]) -> dict[str, str]:
    """Data files go by the identifiers, unless those only respell the labels or number them."""
    return dict(labels) if are_derived_from_labels(labels) else names_of_numbered(labels)
