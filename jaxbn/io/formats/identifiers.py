"""Identifiers for formats that restrict them, and when a label beside one is the real name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Mapping, Sequence

from jaxbn.errors import listed, repeated, warn
from jaxbn.io.formats.spelling import spelt_state

_IDENTIFIER = re.compile(r"[A-Za-z]\w*", re.ASCII)
_SERIAL = re.compile(r"(?:[nN]|[nN]ode_?|C)?\d+")  # as programs number the nodes they draw


def identifiers_for(labels: Sequence[str], keywords: Container[str] = ()) -> list[str]:
    """Distinct ones. A label that can be an identifier is its own."""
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
    """Files that are already written depend on this, through `stand_for`."""
    if _IDENTIFIER.fullmatch(label):
        return label
    text = re.sub(r"(?:^|(?<=_))-(?=[\d.]|inf)", "minus_", spelt_state(label))
    text = re.sub(r"^_number_|%[0-9A-F]{2}", "_", unicodedata.normalize("NFKD", text))
    unaccented = "".join(letter for letter in text if not unicodedata.combining(letter))
    stem = "_".join(re.findall("[A-Za-z0-9]+", unaccented))
    return stem if _IDENTIFIER.fullmatch(stem) else f"x{stem}"


def stand_for(labels: Mapping[str, str]) -> bool:
    """Whether each identifier is a mere respelling of its label, which is then no description."""
    return not repeated(labels.values()) and all(
        _stem(label) in (identifier, re.sub(r"_\d+$", "", identifier))
        for identifier, label in labels.items()
    )


def names_of_numbered(labels: Mapping[str, str]) -> dict[str, str]:
    """For each identifier its label if the nodes are only numbered, and otherwise itself."""
    if all(map(_SERIAL.fullmatch, labels)):
        if not (twice := repeated(labels.values())):
            return dict(labels)
        warn(f"several nodes have the label {listed(twice, 4)}, so all keep their numbers as names")
    return {identifier: identifier for identifier in labels}


def names_of_nodes(labels: Mapping[str, str]) -> dict[str, str]:
    """Data files go by the identifiers, unless those only respell the labels or number them."""
    return dict(labels) if stand_for(labels) else names_of_numbered(labels)
