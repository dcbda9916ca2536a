"""The formats by file extension: what each can hold, and reading and writing any of them."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxbn.data.labels import as_values
from jaxbn.data.readers.unpacking import as_utf8, unpacked
from jaxbn.errors import InputError
from jaxbn.graphs.dag import check_acyclic
from jaxbn.graphs.graph import Graph, by_text
from jaxbn.io import result_file
from jaxbn.io.formats import arc_list, bif, dot, graphml, hugin, model_string, tetrad, xdsl, xmlbif
from jaxbn.io.formats._syntax import NOT_XML
from jaxbn.models.network import Network


class Format(NamedTuple):
    """To add a format, write its module in `formats` and list it in `FORMATS`."""

    name: str
    write: Callable[[Any], str]
    read: Callable[[str], Graph | Network]
    bad_name: str  # a pattern that finds a name that the format cannot hold
    bad_state: str | None = None  # the same for a state; None if it holds only graphs


def _read_txt(text: str) -> Graph:
    text = re.sub(r"\r\n?", "\n", text)
    return tetrad.read(text) if tetrad.START.search(text) else model_string.read(text)


BIF = Format("BIF", bif.write, bif.read, bif.BAD_NAME, bif.BAD_STATE)
XMLBIF = Format("XMLBIF", xmlbif.write, xmlbif.read, f"^$|{NOT_XML}", NOT_XML)
DOT = Format("DOT", dot.write, dot.read, dot.BAD_NAME)
MODEL_STRING = Format("a model string", model_string.write, _read_txt, model_string.BAD_NAME)
FORMATS = {
    ".bif": BIF,
    ".xmlbif": XMLBIF,
    ".bifxml": XMLBIF,
    ".xml": XMLBIF,
    ".net": Format("Hugin NET", hugin.write, hugin.read, hugin.BAD_NAME, hugin.BAD_STATE),
    ".xdsl": Format("XDSL", xdsl.write, xdsl.read, xdsl.BAD_NAME, xdsl.BAD_STATE),
    ".dot": DOT,
    ".gv": DOT,
    ".graphml": Format("GraphML", graphml.write, graphml.read, NOT_XML),
    ".csv": Format("CSV", arc_list.write, arc_list.read, arc_list.BAD_NAME),
    ".txt": MODEL_STRING,
}


def check_labels(form: Format, states: Mapping[Hashable, Sequence[Hashable]]) -> None:
    """Refuse what would not load back unchanged. `states` has every node."""
    is_bif = form is BIF  # whose names pgmpy matches in any case
    unwritable = [f"the name {name!r}" for name in _unwritable(states, form.bad_name, fold=is_bif)]
    if form.bad_state:
        for node, own in states.items():
            unwritable += [
                f"the state {text!r} of {node!r}" for text in _unwritable(own, form.bad_state)
            ]
    if unwritable:
        more = f" and {len(unwritable) - 4} more" * (len(unwritable) > 4)
        other = ".xmlbif" if is_bif else ".json"
        raise InputError(
            f"{form.name} cannot hold {', '.join(unwritable[:4])}{more}; "
            f"rename them in the data, or save as {other} instead"
        )


def _unwritable(names: Iterable[Hashable], pattern: str, fold: bool = False) -> list[str]:
    texts = list(map(str, names))
    counts = Counter(text.lower() if fold else text for text in texts)
    return [
        text
        for text in texts
        if re.search(pattern, text) or counts[text.lower() if fold else text] > 1
    ]


def as_text(form: Format, source: Graph | Network) -> str:
    """Names and states become text, whatever they were."""
    check_labels(form, getattr(source, "states", dict.fromkeys(source.nodes, ())))
    if isinstance(source, Graph):
        return form.write(by_text(source))
    states, parents = (
        {str(node): list(map(str, own)) for node, own in lists.items()}
        for lists in (source.states, source.parents)
    )
    tables = {str(node): table for node, table in source.tables.items()}
    return form.write(Network(source.name, states, parents, tables))


def ending_of(path: Path) -> str:
    """The file's extension in lower case, ignoring one for compression, such as .gz."""
    return without_compression(path).suffix.lower()


def without_compression(path: Path) -> Path:
    return Path(re.sub(r"(?i)\.(gz|bz2|xz|zst|zip)$", "", path.name))


def _with_numbers(states: list[Any]) -> list[Any]:
    """States become numbers only if they would be written the same: not 1.50 or TRUE."""
    values = as_values(states)
    return values if list(map(str, values)) == states and bool not in map(type, values) else states


def read_structure(path: Path) -> Graph | Network:
    """Read a file of any format. A saved result gives only its graph."""
    if (ending := ending_of(path)) == result_file.ENDING:
        return result_file.read_graph(path)
    if ending not in FORMATS:
        endings = ", ".join([result_file.ENDING, *FORMATS])
        raise InputError(f"cannot read a graph from {path}: the name must end in one of {endings}")
    try:
        text = bytes(as_utf8(unpacked(path), None)).decode("utf-8-sig")
        found = FORMATS[ending].read(text)
        check_acyclic(found.edges, "its arcs")
    except (InputError, OSError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
    except MemoryError:
        raise
    except Exception as error:  # the libraries' parsers raise whatever they trip over
        raise InputError(f"cannot read {path}: it is not valid {FORMATS[ending].name}") from error
    if not found.nodes:
        raise InputError(
            f"cannot read {path}: it holds no nodes; is it really {FORMATS[ending].name}?"
        )
    if isinstance(found, Network):  # pgmpy would take a number for a place among states of text
        states = {node: _with_numbers(own) for node, own in found.states.items()}
        return Network(found.name, states, found.parents, found.tables)
    return found
