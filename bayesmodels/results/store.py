"""A fit on disk. `posterior.nc` holds all of it, as arrays, JSON and Parquet, so opening one runs no code."""

import io
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesmodels.catalog import FAMILIES
from bayesmodels.config.schema import Config, read_config
from bayesmodels.data.saved import reopened, saved_types
from bayesmodels.data.tables import Table
from bayesmodels.errors import InputError, Where
from bayesmodels.frontend.analysis import Analysis, resolve
from bayesmodels.inference.posterior import Posterior, Tabulated
from bayesmodels.model.model import Model
from bayesmodels.records import frozen
from bayesmodels.results import netcdf
from bayesmodels.results.draws_only import of_draws_alone
from bayesmodels.results.format1 import restated
from bayesmodels.results.goodness.context import Context, Covariate, Place
from bayesmodels.results.hdf5 import Group
from bayesmodels.results.same_fit import as_fitted, check_draws, check_meaning, is_of_another_release
from bayesmodels.system.files import csv_text, json_text
from bayesmodels.system.output import Contents

if TYPE_CHECKING:
    import xarray as xr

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


@frozen()
class Saved:
    record: dict[str, Any]
    analysis: Analysis
    result: Posterior
    summary: pd.DataFrame
    context: Context | None = None
    """None if the data are at hand, or if none was kept."""
    tables: Sequence[Table] = ()
    file: bytes = b""
    """This and `tables` are kept only if the analysis is of the draws alone."""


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
        "restated": analysis.config.is_restated,
        "level": analysis.level,
        "context": _about_context(context),
        "result": {name: getattr(result, name) for name in _PLAIN_FIELDS},
        "marginals": {name: marginal.name for name, marginal in result.marginals.items()},
        "summary": {"index": list(summary.index), "columns": list(summary.columns)},
    }
    return {"posterior.nc": partial(netcdf.write, groups, content, arrays), **plain_files(record, summary)}


def plain_files(record: dict[str, Any], summary: pd.DataFrame) -> Contents:
    return {"summary.csv": csv_text(summary.reset_index()), "fit.json": json_text(record)}


def _about(table: Table) -> dict[str, Any]:
    about = {"name": Path(table.name).name, "separator": table.separator, "columns": list(table.cells)}
    return about | {"stacked": table.stacked, "key_formats": table.key_formats}


def _table(about: dict[str, Any], parquet: np.ndarray) -> Table:
    cells = pd.read_parquet(io.BytesIO(parquet.tobytes())).set_axis(about["columns"], axis=1)
    formats = {name: tuple(own) for name, own in about.get("key_formats", {}).items()}
    return Table(about["name"], cells, about["separator"], stacked=about.get("stacked", {}), key_formats=formats)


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
        tables = [] if analysis else [_table(own, arrays[f"tables/{n}"]) for n, own in enumerate(content["tables"])]
        try:
            analysis = as_fitted(analysis or _analysis(config, tables, content, arrays, tree), summary)
            result = _posterior(analysis.model, tree, content, arrays)
            if record["format"] == 1:
                check_draws(analysis.model, result, summary)
            if is_of_another_release(analysis.config, record["versions"]):
                check_meaning(analysis.model, result, tree)
        except InputError as error:
            analysis = of_draws_alone(config, tree.children["posterior"], error.problems[0].what)
            result = _posterior(analysis.model, tree, content | {"marginals": {}}, {})
            return Saved(record, analysis, result, summary, tables=tables, file=path.read_bytes())
        return Saved(record, analysis, result, summary, context)


def _posterior(model: Model, tree: "xr.DataTree", content: dict[str, Any], arrays: dict[str, np.ndarray]) -> Posterior:
    result = Posterior(**content["result"], state_weights=arrays.get("state_weights"))
    for name, unknown in model.unknowns.items():
        draws = arrays.get(f"values/{name}") if unknown.hidden else tree.children["posterior"].data_vars.get(name)
        shape = result.chains * tree.children["posterior"].sizes["draw"], model.plate_of(name).size
        if draws is None or draws.size != shape[0] * shape[1]:
            raise InputError(f"`{name}` had other levels.")
        result.values[name] = np.asarray(draws).reshape(shape)
    stats = tree["sample_stats"].data_vars if "sample_stats" in tree else {}
    result.sample_stats = {str(name): array.to_numpy() for name, array in stats.items()}
    result.states = {name: arrays[f"states/{name}"] for name in model.unknowns if f"states/{name}" in arrays}
    for name, title in content["marginals"].items():
        family = Tabulated if title == Tabulated.name else FAMILIES[title]
        result.marginals[name] = family(**{role: arrays[f"marginals/{name}/{role}"] for role in family.parameters})
    return result


def _analysis(
    config: Config, tables: list[Table], content: dict[str, Any], arrays: netcdf.Arrays, tree: "xr.DataTree"
) -> Analysis:
    further = {
        name: _table(about, arrays[f"further/{n}"])
        for n, (name, about) in enumerate(content.get("further", {}).items())
    }
    dataset = reopened(tables, config, content.get("types"))
    if not dataset.strict or content.get("restated"):
        config = restated(config, dataset)
    described = {name: own for name, own in config.columns.items() if name not in dataset}
    level = tuple(content["level"]) if content.get("level") else None
    config = replace(config, columns=described | dataset.settings)
    analysis = resolve(config, dataset, further, strict=False, level=level)
    shown = {name for name, unknown in analysis.model.unknowns.items() if not unknown.hidden}
    if analysis.model.columns.gaps and not shown.issubset(tree["posterior"].data_vars):
        # Up to 0.4.1, blank cells that only a reduction read were passed over.
        return resolve(replace(config, drop_missing=True), dataset, further, strict=False, level=level)
    return analysis
