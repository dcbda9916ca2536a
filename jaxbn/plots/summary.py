"""A result in brief: as text, and as a notebook shows it."""

import base64
from html import escape
from numbers import Real
from typing import TYPE_CHECKING

from jaxbn.data.inspection import shown, size_in_words
from jaxbn.plots.figures import rendered

if TYPE_CHECKING:
    from jaxbn.result import Result
    from jaxbn.search.method import Proof


MOST_NODES_DRAWN, MOST_ARCS_LISTED = 120, 30


def facts(result: "Result") -> dict[str, str]:
    """The run in a few labelled lines, which head the summary, the report and a notebook's view."""
    last, stopped_by = result.history.iloc[-1], result.stop_reason.replace("_", " ")
    lines = {
        "data": size_in_words(result.data),
        "method": f"{result.method}, seed {result.seed}",
        "device": result.device,
        "search": f"{last['generation']:,.0f} generations, {last['evaluations']:,.0f} graphs, "
        f"{result.seconds:.2f} s (stopped by: {stopped_by})",
        "score": f"{_score_label(result)}: {result.score:.6f} (higher is better)",
        "BIC": f"{result.bic:.6f}",
    }
    if result.proof:
        lines["proof"] = _proof_text(result.proof)
    if sure := result.confidence:
        lines["agreed"] = (
            f"{len(sure.edges):,} arcs in the consensus of {sure.replicates:,} replicates "
            f"(strength over {sure.threshold:.3g})"
        )
    return lines | {"arcs": f"{len(result.edges):,}"}


def summary(result: "Result") -> str:
    """The facts, and then a line for each arc."""
    lines = [f"{label:<8}{fact}" for label, fact in facts(result).items()]
    for (parent, child), known in result.facts_of_arcs().items():
        notes = [f"strength {known['strength']:.2f}"] if result.confidence else []
        notes += ["or the other way"] * (not known["directed"])
        lines.append(
            f"  {shown(parent)} -> {shown(child)}" + f"  ({', '.join(notes)})" * bool(notes)
        )
    joined = {node for edge in result.edges for node in edge}
    if alone := [shown(node) for node in result.nodes if node not in joined]:
        lines.append(f"without arcs: {', '.join(alone)}")
    return "\n".join(lines)


def as_html(result: "Result") -> str:
    lines = "".join(
        f"<tr><th>{escape(label)}</th><td style='text-align:left'>{escape(fact)}</td></tr>"
        for label, fact in facts(result).items()
    )
    if len(result.nodes) <= MOST_NODES_DRAWN:
        picture = base64.b64encode(rendered(result.plot(), ".svg")).decode()
        source = f"data:image/svg+xml;base64,{picture}"
        graph = f"<img alt='The graph' style='max-width:100%' src='{source}'>"
    else:
        graph = result.arcs.to_html(max_rows=MOST_ARCS_LISTED, float_format="{:.2f}".format)
    # The classes keep MathJax from reading dollar signs in names.
    return f"<div class='tex2jax_ignore mathjax_ignore'><table>{lines}</table>{graph}</div>"


def _score_label(result: "Result") -> str:
    numbers = {key: x for key, x in result.score_settings.items() if x and isinstance(x, Real)}
    settings = ", ".join(f"{key.replace('_', ' ')} {x:g}" for key, x in numbers.items())
    return f"{result.score_name} ({settings})" if settings else result.score_name


def _proof_text(proof: "Proof") -> str:
    cap = f"with at most {proof.max_parents} parent{'s' * (proof.max_parents != 1)} a node"
    if proof.optimal:
        return f"optimal among the graphs {cap}"
    return f"not proven optimal; no graph {cap} scores above {proof.upper_bound:.6f}"
