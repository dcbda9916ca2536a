"""Tables in Markdown, LaTeX and HTML. A name stays text in each."""

import html
import re
from collections.abc import Callable
from typing import NamedTuple

from jaxbn.data.inspection import shown
from jaxbn.sweeps.reports.tables import Cell, TextTable

_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
}
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<style>
body {{ margin: 16px 24px; color: #1f2933; font: 14px/1.45 system-ui, sans-serif; }}
p {{ max-width: 60em; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
th, td {{ padding: 3px 10px; border-bottom: 1px solid #cbd2d9; text-align: right; }}
td {{ white-space: nowrap; }}
th:first-child, td:first-child {{ text-align: left; }}
img {{ display: block; max-width: 100%; margin: 16px 0; }}
</style>
{body}
</html>
"""


class Document(NamedTuple):
    title: str
    notes: list[str]
    tables: list[TextTable]


def as_markdown(document: Document) -> str:
    def text(words: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$!#]|(?<!\w)_|_(?!\w)", r"\\\g<0>", shown(words))

    parts = [f"# {text(document.title)}", *map(text, document.notes)]
    for table in document.tables:
        header, *rows = _texts(table, text, "**{}**")
        lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
        parts += [f"## {text(table.title)}", "\n".join(f"| {' | '.join(row)} |" for row in lines)]
    return "\n\n".join(parts) + "\n"


def as_latex(document: Document) -> str:
    """Floats for `\\input`, in a document that has the packages booktabs and adjustbox."""

    def text(words: str) -> str:
        return "".join(_LATEX.get(sign, sign) for sign in shown(words))

    parts = [
        r"% Needs \usepackage{booktabs,adjustbox}",
        *(f"% {shown(note)}" for note in document.notes),
    ]
    for table in document.tables:
        header, *rows = (" & ".join(row) + r" \\" for row in _texts(table, text, r"\textbf{{{}}}"))
        parts += [
            "",
            rf"\begin{{table}}\centering\caption{{{text(table.title)}}}",
            r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.9\textheight}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}\end{adjustbox}\end{table}",
        ]
    return "\n".join(parts) + "\n"


def as_html(document: Document, pictures: list[str]) -> str:
    """`pictures` are the names of files beside the page."""
    parts = [f"<h1>{html.escape(document.title)}</h1>"]
    parts += [f"<p>{html.escape(note)}</p>" for note in document.notes]
    for table in document.tables:
        header, *rows = _texts(table, html.escape, "<b>{}</b>")
        parts += [f"<h2>{html.escape(table.title)}</h2>", f"<table><tr><th>{'<th>'.join(header)}"]
        parts += [*(f"<tr><td>{'<td>'.join(row)}" for row in rows), "</table>"]
    parts += ["<h2>Convergence</h2>"] * bool(pictures)
    parts += [f'<img src="{name}" alt="{name}">' for name in pictures]
    return _PAGE.format(title=html.escape(document.title), body="\n".join(parts))


def _texts(table: TextTable, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    rows = [list(map(Cell, table.header)), *table.rows]
    return [
        [(bold if is_bold else "{}").format(escape(text)) for text, is_bold in row] for row in rows
    ]
