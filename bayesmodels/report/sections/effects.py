"""What each predictor does: fitted curves, each group's own curves, and the effects of factors."""

import math
from functools import partial

import numpy as np

from bayesmodels.frontend.analysis import Analysis
from bayesmodels.plots import effects as plots
from bayesmodels.report.blocks import Figure, Panel
from bayesmodels.report.naming import axis_name, level_name, plain_name
from bayesmodels.report.wording import joined, mass, outcome_name, with_size
from bayesmodels.results.description.curves import Curve, GroupCurves, fitted_curves, group_curves
from bayesmodels.results.description.effects import Effect, factor_effects
from bayesmodels.results.fit import Fit
from bayesmodels.results.units import is_date, writer

MOST_NAMED = 12
"""The curves of more groups are drawn together, without names."""
SIZE = " n counts a level’s rows, or the trials of a count out of a total."
MEDIAN = " Where an outcome has no expected value, its median stands in."


def figures(fit: Fit) -> list[Figure]:
    analysis = fit.analysis
    by_group = [_of_groups(analysis, found) for found in group_curves(fit)]
    return [_curves(analysis, fitted_curves(fit)), *by_group, _effects(analysis, factor_effects(fit))]


def _expected(analysis: Analysis, found: Curve | Effect) -> str:
    if found.is_share:
        return f"{plain_name(analysis, found.name)}, as a share"
    if found.name in analysis.model.outcomes:
        return outcome_name(analysis, found.name)
    return axis_name(analysis, found.name)


def _axes(analysis: Analysis, curve: Curve) -> tuple[str, str, tuple[bool, bool]]:
    """Their names, and whether they hold dates."""
    dates = is_date(analysis, curve.predictor), is_date(analysis, curve.name)
    return axis_name(analysis, curve.predictor), _expected(analysis, curve), dates


def _marks(curves: list[Curve]) -> str:
    caption = ""
    if any(len(curve.data) and len(curve.rug) for curve in curves):
        caption += " For 0/1 data and ratings, the dots are means within bins."
    if any(len(curve.rug) for curve in curves):
        caption += " The ticks along the bottom show where the data lie."
    if any(curve.is_median for curve in curves):
        caption += MEDIAN
    return caption


def _curves(analysis: Analysis, curves: list[Curve]) -> Figure:
    panels = []
    for curve in curves:
        x, y, dates = _axes(analysis, curve)
        start, end = map(writer(analysis, curve.name), curve.table["median"].iloc[[0, -1]])
        alt = f"The expected value of {y} along {x}: {start} at the left end and {end} at the right."
        draw = partial(plots.curve, table=curve.table, data=curve.data, rug=curve.rug, x_name=x, y_name=y)
        panels.append(Panel(f"curve-{curve.name}-{curve.predictor}", alt, draw, dates))
    caption = f"The fitted curve: the median of the expected value, with its central {mass(analysis)} band."
    if any("new_lower" in curve.table for curve in curves):
        caption += f" The paler band holds {mass(analysis)} of new observations."
    caption += _marks(curves)
    if any(curve.is_averaged for curve in curves):
        caption += (
            " A curve is averaged over the other predictors and groups of all rows, so it need not follow the raw data."
        )
    return Figure(panels, caption)


def _of_groups(analysis: Analysis, found: GroupCurves) -> Figure:
    curves, factor = list(found.curves.values()), plain_name(analysis, found.factor)
    caption = f"Each level of “{factor}” has its own curve, averaged over its own rows and drawn over their range."
    if len(curves) < found.levels:
        caption += f" {len(curves):,} of the {found.levels:,} levels are drawn."
    if len(curves) <= MOST_NAMED:
        caption += f" Bands are the central {mass(analysis)}.{_marks(curves)}{SIZE}"
    return Figure(group_panels(analysis, found.curves, factor), caption)


def group_panels(analysis: Analysis, by_level: dict[str, Curve], factor: str) -> list[Panel]:
    curves = list(by_level.values())
    x, y, dates = _axes(analysis, curves[0])
    file, what = f"curves-{curves[0].name}-{curves[0].predictor}-{factor}", f"The curves of {y} along {x}"
    if len(curves) > MOST_NAMED:
        rug = np.concatenate([curve.rug for curve in curves])
        draw = partial(plots.many_curves, tables=[curve.table for curve in curves], rug=rug, x_name=x, y_name=y)
        return [Panel(file, f"{what}, for {len(curves):,} levels of {factor}.", draw, dates)]
    names = [with_size(level_name(factor, label), curve.size) for label, curve in by_level.items()]
    panels = []
    for own in np.array_split(np.arange(len(curves)), math.ceil(len(curves) / len(plots.GROUP_STYLES))):
        groups = {names[n]: (curves[n].table, curves[n].data, curves[n].rug) for n in own}
        draw = partial(plots.group_curves, groups=groups, x_name=x, y_name=y)
        panels.append(Panel(file, f"{what}, for {joined(list(groups))}.", draw, dates))
    return panels


def _effects(analysis: Analysis, effects: list[Effect]) -> Figure:
    panels = []
    for effect in effects:
        factor, name, table = plain_name(analysis, effect.factor), _expected(analysis, effect), effect.table
        write = writer(analysis, effect.name)
        values = joined([f"{write(median)} at {level}" for level, median in table["median"].items()])
        table = table.set_axis(list(map(with_size, table.index, table["size"])))
        draw = partial(plots.effect, table=table, factor=factor, name=name)
        alt, dates = f"The expected value of {name} by {factor}: {values}.", (is_date(analysis, effect.name), False)
        panels.append(Panel(f"effect-{effect.name}-{effect.factor}", alt, draw, dates))
    caption = (
        f"Each factor’s effect: the median of the expected value at each level, with its central {mass(analysis)}."
    )
    if any(effect.is_averaged for effect in effects):
        caption += " Every level is averaged over the other predictors and groups of all rows, so it need not match"
        caption += " its own raw data."
    if any("observed" in effect.table for effect in effects):
        caption += " The diamond is the level’s average in the data."
    if any(effect.is_median for effect in effects):
        caption += MEDIAN
    return Figure(panels, caption + SIZE)
