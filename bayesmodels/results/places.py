"""Where predictions lie, and which of them a map can show."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesmodels.data.dataset import is_constant_within
from bayesmodels.data.tables import fold
from bayesmodels.errors import InputError, Where, listing, suggest
from bayesmodels.model.expr import Replicate
from bayesmodels.records import frozen
from bayesmodels.results.predict import Prediction


@frozen()
class Places:
    names: list[str]
    """Of the two coordinates."""
    x: np.ndarray
    y: np.ndarray
    rows: np.ndarray
    """One for each place."""
    titles: list[str]
    """The subjects that have one value at each place. A new observation is left to its expectation."""


def places_of(prediction: Prediction, coordinates: Sequence[str]) -> Places:
    columns, here = prediction.columns, Where(prediction.columns.dataset.tables[0].name)
    if isinstance(coordinates, str) or not len(coordinates) == len(set(map(fold, coordinates))) == 2:
        raise InputError("a map takes two different columns as its coordinates.", "Name them across, then up.")
    spellings, names = {fold(name): name for name in columns.dataset.names}, []
    for given in coordinates:
        if not (name := given if given in columns.dataset else spellings.get(fold(given))):
            raise InputError(f"there is no column `{given}`.", suggest(given, columns.dataset.names, "columns"), here)
        if len(blank := np.flatnonzero(np.isnan(columns.dataset[name].numbers))):
            raise columns.error(name, "is missing", blank, "A map needs it in every row.")
        names.append(name)
    x, y = (columns.dataset[name].numbers for name in names)
    place_of_row = pd.MultiIndex.from_arrays([x, y]).factorize()[0]
    subjects = {title: own.expr for title, own in prediction.subjects.items() if not isinstance(own.expr, Replicate)}
    uses = {use for expr in subjects.values() for use in expr.uses if columns.has(use)}
    varying = {use for use in uses if not is_constant_within(columns.values(use), place_of_row)}
    if not (titles := [title for title, expr in subjects.items() if varying.isdisjoint(expr.uses)]):
        what = f"rows at one place differ in {listing(sorted({f'`{use.column}`' for use in varying}))}."
        raise InputError(what, "For a map, give one row for each place.", here)
    # What is the same everywhere would be a map of the noise in its draws.
    uneven = {use for use in uses if not is_constant_within(columns.values(use), np.zeros_like(place_of_row))}
    titles = [title for title in titles if not uneven.isdisjoint(subjects[title].uses)] or titles
    rows = np.unique(place_of_row, return_index=True)[1]
    return Places(names, x[rows], y[rows], rows, titles)
