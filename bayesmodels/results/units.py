"""What a quantity is measured in: the unit of a column, or dates."""

from collections.abc import Callable
from functools import partial

from bayesmodels.data.types import DATED, Kind
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.model.expr import Expr, Lookup, Named, Reduce, Replicate, unwrap
from bayesmodels.results.rounding import as_date, as_time, brief

type Writer = Callable[[float], str]


def asked(analysis: Analysis, name: str) -> Expr | None:
    """What the answer of this name is of, if there is one."""
    for label, question in analysis.questions.items():
        if name == label or (question.columns and name.startswith(f"{label}[")):
            return question.parts[0].expr
    return None


def unit_of(analysis: Analysis, expr: Expr) -> str:
    """Its own unit under `columns`; or an outcome's, if it is a new value of it, or its mean or sd."""
    columns, bare = analysis.config.columns, _bare(expr)
    column = columns.get(getattr(bare, "name", "")) or columns.get(_outcome_of(analysis, bare, ("mean", "sd", "loc")))
    return column.unit if column else ""


def is_date(analysis: Analysis, subject: str | Expr) -> bool:
    """Whether it is a column of dates, or a new value or the mean of such an outcome."""
    name = _column_of(analysis, subject)
    return name in analysis.dataset.names and analysis.dataset[name].kind in DATED


def writer(analysis: Analysis, subject: str | Expr, digits: int = 3) -> Writer:
    """How its values are written."""
    if not is_date(analysis, subject):
        return partial(brief, digits=digits)
    column = analysis.dataset[_column_of(analysis, subject)]
    if column.kind is Kind.DATE:
        return as_date
    return partial(as_time, zone=" UTC" if column.has_offsets else "")


def date_writer(analysis: Analysis, name: str) -> Writer | None:
    """For an answer that is a date."""
    expr = asked(analysis, name)
    return writer(analysis, expr) if expr and is_date(analysis, expr) else None


def _column_of(analysis: Analysis, subject: str | Expr) -> str:
    return subject if isinstance(subject, str) else _outcome_of(analysis, subject, ("mean", "loc"))


def _bare(expr: Expr) -> Expr:
    """Without the settings around it, or an average or an extreme, which keeps its unit."""
    match expr:
        case Named(body, "") | Lookup(_, body) | Reduce("mean" | "min" | "max", body):
            return _bare(body)
    return expr


def _outcome_of(analysis: Analysis, expr: Expr, arguments: tuple[str, ...]) -> str:
    """The outcome of which `expr` is a new value or one of these arguments, if there is one."""
    expr = _bare(expr)
    if isinstance(new := unwrap(expr), Replicate):
        return new.name
    for outcome in analysis.model.outcomes.values() if (name := getattr(expr, "name", "")) else ():
        if any(getattr(outcome.law.uncensored.arguments.get(key), "name", "") == name for key in arguments):
            return outcome.name
    return ""
