"""A fit on disk. `posterior.nc` holds all of it, as arrays, JSON and Parquet, so opening one runs no code."""

import io
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesmodels.catalog import FAMILIES
from bayesmodels.catalog.composite import Rescaled
from bayesmodels.config.schema import Config, read_config
from bayesmodels.data.saved import reopened, saved_types
from bayesmodels.data.tables import Table
from bayesmodels.errors import InputError, Where
from bayesmodels.frontend.analysis import Analysis, resolve
from bayesmodels.inference.posterior import Posterior, Tabulated
from bayesmodels.model.model import Model
from bayesmodels.results import netcdf
from bayesmodels.results.draws_only import of_draws_alone
from bayesmodels.results.format1 import restated
from bayesmodels.results.goodness.context import Context, Covariate, Place
from bayesmodels.results.hdf5 import Group
from bayesmodels.results.pointwise import RowUnits
from bayesmodels.system.files import csv_text, json_text
from bayesmodels.system.output import Contents

if TYPE_CHECKING:
    import xarray as xr

MOST_ZEROS = 200
"""In a row, among draws whose median is not zero. Chance gives no such run; a lost disk block gives a longer one."""
DRAWS_COMPARED = 20
_PLAIN_FIELDS = (
    "method",
    "reason",
    "chains",
    "log_normaliser",
    "log_normaliser_error",
    "backend",
    "problems",
    "notes",
    "diagnostics",
)


@dataclass(frozen=True)
class Saved:
    record: dict[str, Any]
    analysis: Analysis
    result: Posterior
    summary: pd.DataFrame
    obstacle: str = ""
    """Why the model cannot be stated as it was fitted, if so. The analysis is then of the draws alone."""
    tree: "xr.DataTree | None" = None
    context: Context | None = None
    """None if the data are at hand, or if none was kept."""


def files(
    record: dict[str, Any],
    analysis: Analysis,
    result: Posterior,
    summary: pd.DataFrame,
    context: Context,
    groups: dict[str, Group],
) -> Contents:
    arrays = {"summary": summary.to_numpy()}
    arrays |= {f"values/{name}": array for name, array in result.values.items() if analysis.model.unknowns[name].hidden}
    arrays |= {f"states/{name}": array for name, array in result.states.items()}
    arrays |= {} if result.state_weights is None else {"state_weights": result.state_weights}
    arrays |= {
        f"marginals/{n}/{role}": a
        for n, marginal in result.marginals.items()
        for role, a in marginal.arguments().items()
    }
    arrays |= {f"tables/{n}": np.frombuffer(_parquet(table), np.uint8) for n, table in enumerate(analysis.tables)}
    further = analysis.further_tables
    arrays |= {f"further/{n}": np.frombuffer(_parquet(table), np.uint8) for n, table in enumerate(further.values())}
    arrays |= _context_arrays(context)
    content = {
        "record": record,
        "config": {key: value for key, value in analysis.config.document.items() if key not in ("data", "tables")},
        "tables": list(map(_about, analysis.tables)),
        "further": {name: _about(table) for name, table in further.items()},
        "types": saved_types(analysis.dataset, analysis.tables),
        "level": analysis.level,
        "context": _about_context(context),
        "result": {name: getattr(result, name) for name in _PLAIN_FIELDS},
        "marginals": {name: marginal.name for name, marginal in result.marginals.items()},
        "summary": {"index": list(summary.index), "columns": list(summary.columns)},
    }
    return {
        "posterior.nc": partial(netcdf.write, groups, content, arrays),
        "summary.csv": csv_text(summary.reset_index()),
        "fit.json": json_text(record),
    }


def _about(table: Table) -> dict[str, Any]:
    name = Path(table.name).name
    return {"name": name, "separator": table.separator, "columns": list(table.cells), "stacked": table.stacked}


def _table(about: dict[str, Any], parquet: np.ndarray) -> Table:
    cells = pd.read_parquet(io.BytesIO(parquet.tobytes())).set_axis(about["columns"], axis=1)
    return Table(about["name"], cells, about["separator"], stacked=about.get("stacked", {}))


def _parquet(table: Table) -> bytes:
    from pyarrow import parquet

    cells, file = table.cells.set_axis([f"column {n}" for n in range(table.cells.shape[1])], axis=1), io.BytesIO()
    # `to_parquet` would start threads, which takes as long as writing a small table.
    parquet.write_table(pa.Table.from_pandas(cells, preserve_index=True, nthreads=1), file, compression="zstd")
    return file.getvalue()


def _about_context(context: Context) -> dict[str, Any]:
    others = [{"name": own.name, "is_number": own.is_number, "is_time": own.is_time} for own in context.others]
    return {"others": others, "place": context.place.names if context.place else None}


def _context_arrays(context: Context) -> netcdf.Arrays:
    columns = [own.values for own in context.others] + (list(context.place.points.T) if context.place else [])
    if not columns:
        return {}
    return {"context": np.frombuffer(_parquet(Table("context", pd.DataFrame(dict(enumerate(columns))))), np.uint8)}


def _context(content: dict[str, Any], arrays: netcdf.Arrays) -> Context | None:
    if "context" not in arrays:
        return None
    about, columns = content["context"], pd.read_parquet(io.BytesIO(arrays["context"].tobytes())).to_numpy()
    others = [Covariate(**own, values=columns[:, n], is_predictor=False) for n, own in enumerate(about["others"])]
    return Context(others, Place(tuple(about["place"]), columns[:, -2:]) if about["place"] else None)


def load(folder: Path, analysis: Analysis | None) -> Saved:
    path = folder if folder.suffix == ".nc" and not os.path.isdir(folder) else folder / "posterior.nc"
    if not os.path.isfile(path):
        fix = "Give the folder that `bayesmodels fit --out` wrote; after `by`, one of the folders under its `levels`."
        raise InputError("there is no saved fit here.", fix, Where(str(folder)))
    with netcdf.opened(path) as (tree, content, arrays):
        record = content["record"]
        if analysis and analysis.hashes != record["hashes"]:
            raise InputError("this fit is of another analysis.", "Fit it again.", Where(str(path)))
        index = pd.Index(content["summary"]["index"], name="parameter", dtype=str)
        summary = pd.DataFrame(arrays["summary"], index, content["summary"]["columns"])
        config = replace(read_config(content["config"]), title=record["title"])
        context = None if analysis else _context(content, arrays)
        try:
            analysis = _as_fitted(analysis or _analysis(config, content, arrays), summary)
            result = _posterior(analysis.model, tree, content, arrays)
            if record["format"] == 1:
                _check_draws(analysis.model, result, summary)
                _check_meaning(analysis.model, result, tree)
        except InputError as error:
            analysis = of_draws_alone(config, tree.children["posterior"])
            result = _posterior(analysis.model, tree, content | {"marginals": {}}, {})
            kept = tree.drop_nodes(netcdf.OWN_GROUP).load()
            return Saved(record, analysis, result, summary, error.problems[0].what, kept)
        return Saved(record, analysis, result, summary, context=context)


def _posterior(model: Model, tree: "xr.DataTree", content: dict[str, Any], arrays: dict[str, np.ndarray]) -> Posterior:
    result = Posterior(**content["result"], state_weights=arrays.get("state_weights"))
    for name, unknown in model.unknowns.items():
        array = arrays[f"values/{name}"] if unknown.hidden else tree["posterior"][name].to_numpy()
        result.values[name] = array.reshape(-1, model.plate_of(name).size)
    stats = tree["sample_stats"].data_vars if "sample_stats" in tree else {}
    result.sample_stats = {str(name): array.to_numpy() for name, array in stats.items()}
    result.states = {name: arrays[f"states/{name}"] for name in model.unknowns if f"states/{name}" in arrays}
    for name, title in content["marginals"].items():
        family = Tabulated if title == Tabulated.name else FAMILIES[title]
        result.marginals[name] = family(**{role: arrays[f"marginals/{name}/{role}"] for role in family.parameters})
    return result


def _as_fitted(analysis: Analysis, summary: pd.DataFrame) -> Analysis:
    """Reporting only what its summary has, which must be every unknown, with the same members in the same order."""
    model, shown = analysis.model, {}
    for name, key in model.shown.items():
        positions = summary.index.get_indexer_for(model.element_names(name))
        if positions.min() >= 0 and np.all(np.diff(positions) == 1):
            shown[name] = key
        elif name in model.unknowns:
            raise InputError(f"`{name}` had other levels.")
    return analysis if shown == model.shown else replace(analysis, model=replace(model, shown=shown))


def _check_meaning(model: Model, result: Posterior, tree: "xr.DataTree") -> None:
    """Some expressions meant something else when format 1 was written. Its log likelihood tells, where it has one."""
    first = {name: draws[:DRAWS_COMPARED] for name, draws in result.values.items()}
    for name in (name for name in model.outcomes if "log_likelihood" in tree and name in tree["log_likelihood"]):
        saved = tree.children["log_likelihood"].dataset[name][0, :DRAWS_COMPARED].to_numpy()
        now = np.hstack(list(RowUnits(model.likelihood(name)).log_likelihood(first)))[: len(saved)]
        if saved.shape == now.shape and model.outcomes[name].law.family is Rescaled:
            now = now - now[0] + saved[0]  # censored rows had a Jacobian then, which left the posterior as it is
        if saved.shape != now.shape or not np.allclose(saved, now, rtol=1e-4, atol=1e-4):
            raise InputError(f"the statement for `{name}` meant something else then.")


def _check_draws(model: Model, result: Posterior, summary: pd.DataFrame) -> None:
    """Format 1 has no checksum of its draws, but it has one of their summary."""
    names = summary.index.str.replace(r"(?s)\[.*", "", regex=True)
    for name, draws in result.values.items():
        rows = summary[names == name]
        if len(rows) != draws.shape[1] or name not in model.reported:
            continue
        is_exact = name in result.marginals or result.state_weights is not None or name not in model.fitted
        if is_exact or model.reported[name].period:  # its summary is not the draws' plain one
            seldom_zero = draws[:, rows["median"].abs().to_numpy() > np.finfo(float).tiny]
            gaps = np.diff(np.flatnonzero(seldom_zero), prepend=-1, append=seldom_zero.size)
            is_damaged = not result.problems and gaps.max() > MOST_ZEROS
        else:
            with np.errstate(all="ignore"):
                mean, sd = rows["mean"].to_numpy(), rows["sd"].to_numpy()
                tolerance = 1e-10 * (np.abs(mean) + sd)
                agrees = np.abs(draws.mean(axis=0, dtype=float) - mean) <= tolerance
                is_damaged = (np.isfinite(tolerance) & ~agrees).any()
        if is_damaged:
            raise ValueError(f"the draws of `{name}` do not match their summary")


def _analysis(config: Config, content: dict[str, Any], arrays: dict[str, np.ndarray]) -> Analysis:
    tables = [_table(about, arrays[f"tables/{n}"]) for n, about in enumerate(content["tables"])]
    further = {
        name: _table(about, arrays[f"further/{n}"])
        for n, (name, about) in enumerate(content.get("further", {}).items())
    }
    dataset = reopened(tables, config, content.get("types"))
    if not dataset.strict:
        config = restated(config, dataset)
    described = {name: own for name, own in config.columns.items() if name not in dataset}
    level = tuple(content["level"]) if content.get("level") else None
    return resolve(replace(config, columns=described | dataset.settings), dataset, further, strict=False, level=level)
