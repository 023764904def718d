"""The figure of one prior."""

import pandas as pd
from matplotlib.axes import Axes

from bayesmodels.plots.canvas import shortened
from bayesmodels.plots.posterior import density


def prior(axes: Axes, table: pd.DataFrame, interval: tuple[float, float], name: str) -> None:
    """`table` has `value, density`. The interval is shaded."""
    density(axes, table.rename(columns={"density": "posterior"}), "value", interval, {"posterior": shortened(name, 52)})
