"""Writing a result, a network or a graph to a file whose extension chooses the format."""

import csv
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxbn._runtime.files import check_output, write_whole
from jaxbn.data.readers.unpacking import as_utf8
from jaxbn.errors import InputError, noting_warnings
from jaxbn.graphs.graph import GraphLike, as_graph
from jaxbn.io import result_file
from jaxbn.io.formats import arc_list
from jaxbn.io.registry import FORMATS, as_text, check_labels, read_structure
from jaxbn.models.network import Network
from jaxbn.plots.drawing import plot
from jaxbn.plots.figures import check_fonts, rendered
from jaxbn.plots.report import report

PICTURES = (".svg", ".png", ".pdf")
_ONLY_FOR_RESULTS = (result_file.ENDING, ".html")
ENDINGS = (*_ONLY_FOR_RESULTS, *FORMATS, *PICTURES)
_LARGEST_GRAPH_BYTES = 2**24


def check_destination(path: Path, sources: Iterable[object] = ()) -> None:
    """Refuse a path that a graph cannot be saved under, or whose file must not be lost."""
    check_output(path, ENDINGS, sources)
    _check_holds_no_table(path)


def check_export(path: Path, states: Mapping[Hashable, Sequence[Hashable]]) -> None:
    """Refuse now what could not be written once the graph is known."""
    if (ending := path.suffix.lower()) in FORMATS:
        check_labels(FORMATS[ending], states)
    elif ending in PICTURES[1:]:
        check_fonts(states)


def save(source: GraphLike, path: str | os.PathLike[str]) -> None:
    """Write a result, a network or a graph to a file.

    The file's extension chooses the format:

    | Extension | Contents | Needs |
    | --- | --- | --- |
    | `.json` | The whole result | A result |
    | `.html` | An interactive report | A result |
    | `.bif`, `.xmlbif`, `.net`, `.xdsl` | The graph and its probabilities | A result or network |
    | `.dot`, `.graphml`, `.csv`, `.txt` | Only the graph | Any graph |
    | `.svg`, `.png`, `.pdf` | A picture of the graph | Any graph |

    `jaxbn.load` reads all of these back, except for reports and pictures.

    Args:
        source: A `Result`, a `Network`, a `Graph`, a list of (parent, child) pairs, or any object
            with `edges`, such as a NetworkX graph.
        path: The file to write. An existing file is replaced, unless it is a `.csv` or `.txt`
            file that holds something other than a graph.

    Raises:
        InputError: If the extension is unknown, the folder does not exist, `source` lacks what
            the format needs, the format cannot hold one of the names or states, or the file would
            replace a table.
        OSError: If writing fails. An existing file then keeps its contents.

    Examples:
        >>> import jaxbn
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     jaxbn.save([("rain", "wet"), ("hose", "wet")], f"{folder}/lawn.dot")
        ...     jaxbn.load(f"{folder}/lawn.dot").edges
        [('rain', 'wet'), ('hose', 'wet')]
    """
    path = Path(path).expanduser()
    check_destination(path)
    if path.suffix.lower() in PICTURES:
        save_picture(source, path)
    else:
        write_whole(path, _content(source, path).encode())


def save_picture(source: GraphLike, path: Path, truth: GraphLike | None = None) -> None:
    check_export(path, dict.fromkeys(as_graph(source).nodes, ()))
    write_whole(path, rendered(plot(source, truth), path.suffix.lower()))


def _content(source: Any, path: Path) -> str:
    ending, is_result = path.suffix.lower(), hasattr(source, "record")
    if ending in _ONLY_FOR_RESULTS:
        if not is_result:
            raise InputError(
                f"cannot write {path}: only the result of `learn` can be saved as {ending}; use "
                ".bif for a network, .dot for a graph, or .svg for a picture"
            )
        return report(source) if ending == ".html" else result_file.as_json(source.record())
    if FORMATS[ending].bad_state is None:
        return as_text(FORMATS[ending], as_graph(source))
    if not (is_result or isinstance(source, Network)):
        raise InputError(
            f"cannot write {path}: this format needs probabilities, and a graph has none; estimate "
            "them with `jaxbn.fit(data, graph)`, or use a format for graphs, such as .dot"
        )
    return as_text(FORMATS[ending], source.network() if is_result else source)


def _check_holds_no_table(path: Path) -> None:
    """Graphs and tables share .csv and .txt. A file that is neither empty nor a graph is kept."""
    if path.suffix.lower() in (".csv", ".txt") and path.is_file() and not _is_replaceable(path):
        raise InputError(
            f"cannot write {path}: it holds a table or other text, which the graph would replace; "
            "choose another name, or delete the file"
        )


def _is_replaceable(path: Path) -> bool:
    if path.stat().st_size > _LARGEST_GRAPH_BYTES:
        return False
    try:
        with noting_warnings(quiet=True):
            text = bytes(as_utf8(path.read_bytes(), None)).decode("utf-8-sig")
            if text.strip():
                if path.suffix.lower() == ".csv" and not arc_list.lists_only_arcs(text):
                    return False
                read_structure(path)
    except (InputError, csv.Error):
        return False
    return True
