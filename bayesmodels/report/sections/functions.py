"""Each Spline and GP: its curves with the data's rug, or maps of its mean and sd."""

from functools import partial

from bayesmodels.plots import effects, maps
from bayesmodels.report.blocks import Figure, Panel
from bayesmodels.report.naming import axis_name, level_name, plain_name
from bayesmodels.report.sections.effects import group_panels
from bayesmodels.report.wording import mass
from bayesmodels.results.description.functions import columns_of, function_curves, function_surfaces
from bayesmodels.results.fit import Fit
from bayesmodels.results.rounding import brief
from bayesmodels.results.units import is_date

MOST_FUNCTIONS = 8


def figures(fit: Fit) -> list[Figure]:
    """A function of three or more columns has none."""
    drawers = {1: _curves, 2: _maps}
    drawn = [(name, len(own.columns)) for name, own in fit.model.functions.items() if own.parts]
    return [drawers[count](fit, name) for name, count in drawn[:MOST_FUNCTIONS] if count in drawers]


def _index(fit: Fit, name: str) -> str:
    return " by ".join(plain_name(fit.analysis, index) for index in fit.model.functions[name].key.indices)


def _left_out(fit: Fit, name: str, drawn: int) -> str:
    levels = fit.model.plates[fit.model.functions[name].key].size
    return f" {drawn:,} of the {levels:,} levels are drawn." if drawn < levels else ""


def _curves(fit: Fit, name: str) -> Figure:
    analysis, index, period = fit.analysis, _index(fit, name), fit.model.functions[name].period
    if not (curves := function_curves(fit, name)):
        return Figure([], "")
    caption = f"The function `{name}` by itself"
    if index:
        panels = group_panels(analysis, curves, index)
        caption += f", for each level of “{index}”."
    else:
        (curve,) = curves.values()
        x, y, medians = axis_name(analysis, curve.predictor), axis_name(analysis, name), curve.table["median"]
        alt = f"{y} along {x}: its median lies between {brief(medians.min())} and {brief(medians.max())}."
        draw = partial(effects.function, table=curve.table, rug=curve.rug, x_name=x, y_name=y)
        panels = [Panel(f"function-{name}", alt, draw, (is_date(analysis, curve.predictor), False))]
        caption += "."
    caption += f" A line is its median, and a band its central {mass(analysis)}."
    caption += " The ticks along the bottom show where the data lie"
    caption += ", within one period." if period and period.constant else "."
    return Figure(panels, caption + _left_out(fit, name, len(curves)))


def _maps(fit: Fit, name: str) -> Figure:
    analysis, surfaces, panels = fit.analysis, function_surfaces(fit, name), []
    across, up = columns_of(fit, name)
    x, y = axis_name(analysis, across), axis_name(analysis, up)
    dates = is_date(analysis, across), is_date(analysis, up)
    for level, surface in surfaces.items():
        title = axis_name(analysis, f"{name}[{level_name(_index(fit, name), level)}]" if level else name)
        for part, colours in (("mean", maps.ESTIMATE_COLOURS), ("sd", maps.SPREAD_COLOURS)):
            values, labels = surface.table[part], (x, y, f"{title}: {part}")
            alt = f"A map of the {part} of {title} over {x} and {y}: {brief(values.min())} to {brief(values.max())}."
            cells = surface.table[["x", "y", part]].to_numpy()
            draw = partial(maps.surface, cells=cells, places=surface.places, labels=labels, colours=colours)
            panels.append(Panel(f"map-{name}-{part}", alt, draw, dates))
    caption = f"The function `{name}` by itself: its posterior mean and sd. The dots show where the data lie."
    caption += " Its overall height trades off with any intercept, so each draw is centred on its mean over the map."
    return Figure(panels, caption + _left_out(fit, name, len(surfaces)))
