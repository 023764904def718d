"""Refuses a reduction that has a value, but evidently runs over other members than were meant."""

from bayesmodels.frontend.totals.blanks import check_some_step_chosen
from bayesmodels.frontend.totals.halves import check_halves_alike
from bayesmodels.frontend.totals.site_totals import check_sites_count_once
from bayesmodels.frontend.totals.unsurveyed import check_members_surveyed
from bayesmodels.model.expr import Expr, Reduce, walk
from bayesmodels.model.model import Model


def check_totals(model: Model, expr: Expr) -> None:
    """Of a question or a definition."""
    if any(isinstance(node, Reduce) for node in walk(expr)):
        check_sites_count_once(model, expr)
        check_halves_alike(model, expr)
        check_members_surveyed(model, expr)
        check_some_step_chosen(model, expr)
