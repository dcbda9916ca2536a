"""What every benchmark is given, and how its rows are printed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Rows = Iterator[dict[str, str]]  # each maps the columns' headings to its cells


@dataclass(frozen=True)
class Options:
    """The command's options, and a folder for temporary files."""

    seed: int
    repeats: int
    learners: list[str] | None
    picture: Path | None
    folder: Path

    @property
    def seeds(self) -> range:
        """One for each repeat."""
        return range(self.seed, self.seed + self.repeats)


def print_rows(rows: Rows) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    for number, row in enumerate(rows):
        header = [] if number else [list(row), ["---"] * len(row)]
        for cells in (*header, row.values()):
            print(f"| {' | '.join(cells)} |", flush=True)
