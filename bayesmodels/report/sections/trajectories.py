"""Each chain through time, with its band."""

from functools import partial

from bayesmodels.plots import posterior as plots
from bayesmodels.report.blocks import Figure, Panel
from bayesmodels.report.wording import centres, centres_caption, column_name
from bayesmodels.results.description.trajectories import trajectories
from bayesmodels.results.fit import Fit
from bayesmodels.results.rounding import brief


def figure(fit: Fit) -> Figure:
    found, panels = trajectories(fit), []
    for own in found:
        table = own.table.assign(mean=centres(own.table))
        x_name, y_name = column_name(fit.analysis, own.clock), column_name(fit.analysis, own.what)
        alt = f"Along {x_name}: {y_name}, between {brief(table['mean'].min())} and {brief(table['mean'].max())}."
        draw = partial(plots.series, table=table, x_name=x_name, y_name=y_name)
        panels.append(Panel(f"trajectory-{own.name}", alt, draw))
    caption = "Each chain through time, given all the data." if fit.model.outcomes else "Each chain through time."
    if not all(own.is_probability for own in found):
        caption += f" {centres_caption(fit.analysis)}"
    return Figure(panels, caption)
