"""Show how each column of a table will be read.

Use this before `jaxbn learn` to check each column's states, its missing cells,
and whether it will be divided into ranges or left out. Nothing is learned.

example:
  jaxbn inspect survey.csv --bins age=3
"""

import argparse

from jaxbn.cli.options import add_table_arguments, table_options
from jaxbn.errors import listed

_LABELS_SHOWN = 6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from jaxbn.data.encoding import encode
    from jaxbn.data.inspection import about, describe, shown, size_in_words, width_of
    from jaxbn.data.options import TableOptions

    table = encode(arguments.data, TableOptions.of(**table_options(arguments)))
    facts = describe(table).reset_index()
    if table.masks is None:
        del facts["set_by_hand"]
    lines = [[heading.replace("_", " ") for heading in facts.columns]]
    for name, kind, *counts, labels in facts.itertuples(index=False):
        figures = [f"{count:,}" if count else "" for count in counts]
        lines.append([shown(name), kind, *figures, listed(labels, _LABELS_SHOWN)])
    widths = [max(map(width_of, column)) for column in zip(*lines, strict=True)]
    print(f"{size_in_words(about(table))}\n")
    for line in lines:
        cells = (
            cell + " " * (room - width_of(cell)) for cell, room in zip(line, widths, strict=True)
        )
        print("  ".join(cells).rstrip())
    return 0
