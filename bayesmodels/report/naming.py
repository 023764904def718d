"""Quantities in the user's words: their `label` and `unit` under `columns`, or else their part in the model."""

from bayesmodels.catalog.counts import Bernoulli
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.model.expr import Expr, Lookup, Named, Ref
from bayesmodels.report.wording import with_unit
from bayesmodels.results.units import asked, unit_of

_PARTS = {"mean": "mean", "loc": "centre", "sd": "sd"}
"""The arguments that have the unit of their variable, and what each is of it."""


def axis_name(analysis: Analysis, label: str) -> str:
    """For a name, or one level of it as in `a[oak]`."""
    name, level = _split(analysis, label)
    part, inherited = _part_played(analysis, name)
    own = analysis.config.columns.get(name)
    unit = (own and own.unit) or inherited
    if own and own.label:
        return with_unit(f"{own.label}, {level}" if level else own.label, unit)
    return with_unit(f"{label}: {part}" if part else label, unit)


def answer_axis(analysis: Analysis, name: str, is_probability: bool) -> str:
    """For an answer, or else for a row of the summary."""
    if is_probability:
        return f"P: {name}"
    if expr := asked(analysis, name):
        return with_unit(name, unit_of(analysis, expr))
    return axis_name(analysis, name)


def meaning(analysis: Analysis, label: str) -> str:
    """What the config calls a name or a level of it, if anything."""
    own = analysis.config.columns.get(_split(analysis, label)[0])
    return (with_unit(own.label, own.unit) if own.label else own.unit) if own else ""


def plain_name(analysis: Analysis, name: str) -> str:
    """Its label without its unit."""
    own = analysis.config.columns.get(name)
    return own.label if own and own.label else name


def chance_of(analysis: Analysis, name: str) -> str:
    """For a 0/1 variable."""
    own = analysis.config.columns.get(name)
    if own and len(own.levels) == 2:
        return f"P({plain_name(analysis, name)}: {own.levels[1]})"
    return f"P({own.label})" if own and own.label else f"P({name} = 1)"


def level_name(index: str, level: str) -> str:
    """A bare number would pass for a value, so it follows the name of its index."""
    return f"{index} {level}" if level.isdigit() else level


def _split(analysis: Analysis, label: str) -> tuple[str, str]:
    if label in analysis.config.columns or not label.endswith("]"):
        return label, ""
    name, _, level = label[:-1].partition("[")
    return name, level


def _part_played(analysis: Analysis, name: str) -> tuple[str, str]:
    """What it is of the variable whose argument it is, and the unit that follows. Of several, it is no one's."""
    model, found = analysis.model, []
    laws = {outcome.name: outcome.law for outcome in model.outcomes.values()}
    laws |= {unknown.name: unknown.law for unknown in model.unknowns.values() if not (unknown.starts or unknown.hidden)}
    for variable, law in laws.items():
        for key in (key for key, argument in law.arguments.items() if _name_of(argument) == name):
            if law.family is Bernoulli:
                found.append((chance_of(analysis, variable), ""))
            elif key in _PARTS:
                own = analysis.config.columns.get(variable)
                found.append((f"{_PARTS[key]} of {plain_name(analysis, variable)}", own.unit if own else ""))
    return found[0] if len(found) == 1 else ("", "")


def _name_of(expr: Expr) -> str:
    while isinstance(expr, Lookup) or (isinstance(expr, Named) and not expr.name):
        expr = expr.body
    return expr.name if isinstance(expr, Named | Ref) else ""
