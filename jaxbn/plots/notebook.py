"""How a notebook shows a result."""

import base64
from html import escape
from typing import TYPE_CHECKING

from jaxbn.plots.figures import rendered

if TYPE_CHECKING:
    from jaxbn.result import Result

MOST_NODES_DRAWN, MOST_ARCS_LISTED = 120, 30


def as_html(result: "Result") -> str:
    facts = "".join(
        f"<tr><th>{escape(label)}</th><td style='text-align:left'>{escape(fact)}</td></tr>"
        for label, fact in result.facts().items()
    )
    if len(result.nodes) <= MOST_NODES_DRAWN:
        picture = base64.b64encode(rendered(result.plot(), ".svg")).decode()
        source = f"data:image/svg+xml;base64,{picture}"
        graph = f"<img alt='The graph' style='max-width:100%' src='{source}'>"
    else:
        graph = result.arcs.to_html(max_rows=MOST_ARCS_LISTED, float_format="{:.2f}".format)
    # The classes keep MathJax from reading dollar signs in names.
    return f"<div class='tex2jax_ignore mathjax_ignore'><table>{facts}</table>{graph}</div>"
