"""The variants that a sweep compares: each method with each choice of its settings."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from jaxbn.errors import InputError, check_flag, named, unknown
from jaxbn.io.knowledge import merge_knowledge
from jaxbn.scores import Score
from jaxbn.scores.registry import SCORES, resolve_score
from jaxbn.search.overrides import with_values
from jaxbn.search.registry import METHODS, is_plain, resolve_method, settings_of
from jaxbn.search.request import Request
from jaxbn.sweeps.grids import combinations, errors_prefixed, label_for, values_of, with_known_keys

RUN_OPTIONS = ("score", "time_limit", "max_parents", "knows_order")


class Variant(NamedTuple):
    """A method with one choice of its settings."""

    label: str
    family: str  # the name that it shares with the rest of its grid
    varied: dict[str, Any]  # as plain data
    request: Request
    knows_order: bool


class _LabelledScore(NamedTuple):
    label: str
    score: Score | None

    def __str__(self) -> str:
        return self.label


def variants_in(sweep: Mapping[str, Any]) -> Iterator[Variant]:
    """Those that `methods` lists, in its order, and then the other named ones."""
    described = sweep.get("variants", {})
    if not isinstance(described, Mapping):
        raise InputError("variants must be tables, each under a line such as [variants.my-name]")
    if "methods" not in sweep and not described:
        raise InputError('it needs methods, such as methods = ["memetic"]')
    listed = values_of("methods", sweep["methods"]) if "methods" in sweep else []
    shared = {name: sweep[name] for name in RUN_OPTIONS if name in sweep}
    shared |= with_known_keys(sweep.get("settings", {}), RUN_OPTIONS, strict=False)
    for given in [*listed, *(name for name in described if name not in listed)]:
        is_text = isinstance(given, str)
        if is_text and given not in described and given.lower() not in METHODS:
            raise unknown("method", given, [*METHODS, *described])
        name = given if is_text else resolve_method(given).name
        with errors_prefixed(f"the method {name!r}"):
            own = described.get(given, {}) if is_text else {}
            own = own if isinstance(own, Mapping) else {"method": own}
            own = with_known_keys(own, ("method", *RUN_OPTIONS), strict=False)
            if is_text and "method" not in own and given.lower() not in METHODS:
                raise InputError('a variant needs its method, such as method = "memetic"')
            yield from _grid(name, {"method": given} | _dotted(shared) | _dotted(own))


def _grid(name: str, entries: dict[str, Any]) -> Iterator[Variant]:
    scores = values_of("score", entries.get("score"))
    entries["score"] = [one for given in scores for one in _labelled_scores(given)]
    for choice, varied in combinations(entries):
        method, score = resolve_method(choice.pop("method")), choice.pop("score").score
        limit, cap = (
            _or_none(choice.pop(option, None)) for option in ("time_limit", "max_parents")
        )
        check_flag("knows_order", knows_order := choice.pop("knows_order", False))
        method = with_values(method, choice)
        score = score or resolve_score(method.default_score)
        if not (is_plain(method) and is_plain(score)):
            raise InputError(
                "a sweep takes only jaxbn's own operators, schedules, scores and methods: it could "
                "not tell when your code has changed, and would reuse the old results"
            )
        request = Request(method, score, 0, limit, merge_knowledge(None, max_parents=cap))
        varied = {setting: _shown(value) for setting, value in varied.items()}
        yield Variant(label_for(name, varied), name, varied, request, knows_order)


def _labelled_scores(given: Any) -> Iterator[_LabelledScore]:
    if _or_none(given) is None:
        yield _LabelledScore("default", None)
    elif not isinstance(given, Mapping):
        score = resolve_score(given)
        changed = {} if isinstance(given, str) else settings_of(score)
        yield _LabelledScore(label_for(score.name, changed), score)
    elif not isinstance(given.get("name"), str):
        raise InputError('a score needs its name, as in {name = "bdeu", ess = 10}')
    else:
        settings = {setting: value for setting, value in given.items() if setting != "name"}
        for choice, _ in combinations(settings):
            score = named("score", given["name"], SCORES, **choice)
            yield _LabelledScore(label_for(score.name, choice), score)


def _dotted(entries: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `selection.size = 2` as a table in a table."""
    flat: dict[str, Any] = {}
    for name, value in entries.items():
        is_nested = isinstance(value, Mapping) and name != "score"
        flat |= _dotted(value, f"{prefix}{name}.") if is_nested else {f"{prefix}{name}": value}
    return flat


def _or_none(value: Any) -> Any:
    """TOML has no null."""
    return None if isinstance(value, str) and value.lower() == "none" else value


def _shown(value: Any) -> Any:
    return value if isinstance(value, int | float) and abs(value) < float("inf") else str(value)
