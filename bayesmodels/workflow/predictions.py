"""Writes predictions, with their draws and their maps, as one set of files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from bayesmodels.errors import InputError, Where, listing
from bayesmodels.records import frozen
from bayesmodels.results import unlisted
from bayesmodels.results.fit import Fit
from bayesmodels.results.folder import data_paths, named
from bayesmodels.results.places import Places, places_of
from bayesmodels.results.predict import Prediction
from bayesmodels.system.files import PARQUET, PICTURES, SPREADSHEETS, csv_text
from bayesmodels.system.output import Output, fill

ROWS_AT_ONCE = 1_000_000


@frozen()
class Files:
    table: Path
    draws: int | None = None
    coordinates: Sequence[str] | None = None
    figures: str = "png"

    def __post_init__(self) -> None:
        if self.table.suffix.lower() in (*SPREADSHEETS, *PARQUET):
            raise InputError("the table is written as CSV.", "End the name in .csv.", Where(str(self.table)))
        if self.figures not in PICTURES:
            raise InputError(f"a map cannot be saved as `{self.figures}`.", f"The formats are: {listing(PICTURES)}.")

    @property
    def of_draws(self) -> str:
        return f"{self.table.stem}-draws.csv"

    @property
    def of_maps(self) -> str:
        return f"{self.table.stem}-map.{self.figures}"

    @property
    def paths(self) -> list[Path]:
        asked = {self.of_draws: self.draws, self.of_maps: self.coordinates}
        return [self.table, *(self.table.parent / name for name in asked if asked[name] is not None)]

    def output(self, inputs: Sequence[Path]) -> Output:
        """Checked to be ours to write."""
        output = named(self.table, "predictions", unlisted.PREDICTIONS, inputs)
        output.check(path.name for path in self.paths)
        return output


def write(fit: Fit, prediction: Prediction, files: Files, inputs: Sequence[Path]) -> pd.DataFrame:
    output = files.output([*inputs, *data_paths(fit.analysis)])
    places = None if files.coordinates is None else places_of(prediction, files.coordinates)
    draws = None if files.draws is None else prediction.draws(files.draws)
    table = prediction.table
    with output.draft() as draft:
        fill(draft, {files.table.name: csv_text(table)})
        if draws is not None:
            _write_draws(draws, draft / files.of_draws)
        if places:
            fill(draft, {files.of_maps: _maps(fit, prediction, places, files.figures)})
    return table


def _write_draws(draws: pd.DataFrame, path: Path) -> None:
    """In pieces and by Arrow, since pandas would take minutes, and hold all the text at once."""
    with path.open("wb") as file:
        file.write(csv_text(draws.head(0).reset_index(allow_duplicates=True)).encode())
        for start in range(0, len(draws), ROWS_AT_ONCE):
            piece = draws.iloc[start : start + ROWS_AT_ONCE].reset_index(allow_duplicates=True)
            arrays = [pa.array(column) for _, column in piece.items()]
            csv.write_csv(pa.table(arrays, list(piece.columns)), file, csv.WriteOptions(include_header=False))


def _maps(fit: Fit, prediction: Prediction, places: Places, kind: str) -> bytes:
    from bayesmodels.plots.maps import mean_and_sd_maps

    label = fit.analysis.config.label
    estimates: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for title in places.titles:
        name = prediction.subjects[title].name
        text = label(name) + title.removeprefix(name).replace("_expected", ", expected").replace("_p_", ", chance of ")
        mean, sd = (prediction.table[f"{title}_{part}"].to_numpy()[places.rows] for part in ("mean", "sd"))
        if not any(np.array_equal(mean, other) for other, _ in estimates.values()):
            estimates[title if text in estimates else text] = mean, sd
    return mean_and_sd_maps(places.x, places.y, estimates, (label(places.names[0]), label(places.names[1])), kind)
