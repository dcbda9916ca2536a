"""The JSON file that a result is stored in."""

import json
import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jaxbn.data.table import Edge
from jaxbn.errors import InputError, listed
from jaxbn.files import check_output, replacing

FORMAT_VERSION = 3
ENDINGS = (".json",)


def write_record(path: Path, record: dict[str, Any]) -> None:
    check_output(path, ENDINGS)
    record = {"format_version": FORMAT_VERSION, **record}
    # One entry a line reads well, and keeps long lists compact.
    entries = [
        f"  {json.dumps(key)}: {json.dumps(_finite(value), ensure_ascii=False, default=str)}"
        for key, value in record.items()
    ]
    with replacing(path) as scratch:
        scratch.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")


def read_cut_points(path: Path) -> dict[Hashable, list[float]]:
    """Of the columns that a saved result cut into ranges."""
    with _record(path) as record:
        pairs = zip(map(_hashable, record["nodes"]), record["data"]["cut_points"], strict=True)
        return {name: cuts for name, cuts in pairs if cuts is not None}


@contextmanager
def _record(path: Path) -> Iterator[dict[str, Any]]:
    """Whatever the block finds lacking is reported as a fault of the file."""
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer jaxbn; upgrade to read it")
        yield record
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is not a result written by `jaxbn learn -o`") from None


def read_graph(path: Path) -> tuple[list[Hashable], list[Edge]]:
    """The nodes and arcs of a saved result."""
    with _record(path) as record:
        # JSON turns a tuple, which pandas allows as a name, into a list.
        nodes = [_hashable(node) for node in record["nodes"]]
        edges = [(_hashable(parent), _hashable(child)) for parent, child in record["edges"]]
    if strangers := sorted({node for edge in edges for node in edge} - set(nodes), key=str):
        raise InputError(f"{path} has arcs at {listed(strangers)}, but no such node")
    return nodes, edges


def _hashable(name: Any) -> Hashable:
    name = tuple(map(_hashable, name)) if isinstance(name, list) else name
    hash(name)
    return name


def _finite(value: Any) -> Any:
    """JSON has no infinity: it is stored as null."""
    if isinstance(value, dict):
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
