"""A saved fit whose model can no longer be stated as it was fitted. Its draws and results stand on their own."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.catalog.real import Flat
from bayesmodels.config.schema import Config
from bayesmodels.data.dataset import Dataset
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.model.columns import Columns
from bayesmodels.model.expr import Law
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import ROWS_USED, SINGLE, entries_of
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.variables import Unknown

if TYPE_CHECKING:
    import xarray as xr


def of_draws_alone(config: Config, posterior: "xr.DataTree", obstacle: str) -> Analysis:
    """Each saved quantity is an unknown with its saved labels, so that questions about them can still be asked."""
    unknowns, entries = {}, {}
    for name, array in ((str(name), array) for name, array in posterior.data_vars.items()):
        if array.ndim > 2:
            entries[name] = list(map(str, array[array.dims[-1]].to_numpy()))
        unknowns[name] = Unknown(name, Law(Flat, {}), entries_of(name) if name in entries else SINGLE, None)
    plates = Plates(Columns(Dataset([], {})), np.zeros(0, bool), {ROWS_USED: np.zeros(1, int)}, entries)
    model = Model(unknowns, {}, {}, plates, {name: unknown.key for name, unknown in unknowns.items()})
    return Analysis(replace(config, variants={}, hypotheses={}), model, [], {}, {}, strict=False, obstacle=obstacle)
