"""A fit on disk. `posterior.nc` holds all of it, as arrays, JSON and Parquet, so opening one runs no code."""

import io
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesmodels.analysis.draws import evaluate
from bayesmodels.analysis.pointwise import log_priors, top_level, units_of
from bayesmodels.catalog import FAMILIES
from bayesmodels.config.schema import read_config
from bayesmodels.config.tables import Table
from bayesmodels.errors import InputError, Where
from bayesmodels.inference.posterior import Posterior, Tabulated
from bayesmodels.model.analysis import Analysis, resolve
from bayesmodels.system.files import csv_text, json_text, write_files

if TYPE_CHECKING:
    import xarray as xr

FORMAT = 1
OWN_GROUP = "bayesmodels"
SAVED_CELLS, IN_MEMORY_CELLS = 5_000_000, 100_000_000
"""Budgets for arrays that can be computed again from the draws."""
DERIVED_FILES = ("sweep.csv", "sweep.json", "report.html")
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


def to_tree(analysis: Analysis, result: Posterior, budget: int) -> "xr.DataTree":
    """Definitions and pointwise log likelihoods are included if each takes at most `budget` cells to compute."""
    import xarray as xr

    layout, size = analysis.layout, result.size
    coords: dict[str, Any] = {"chain": np.arange(result.chains), "draw": np.arange(size // result.chains)}

    def group(arrays: dict[str, tuple[np.ndarray, str | None]]) -> xr.Dataset:
        variables = {
            name.replace("/", "_"): (
                ("chain", "draw", *filter(None, [dim])),
                array.reshape(result.chains, -1, *array.shape[1:] * bool(dim)),
            )
            for name, (array, dim) in arrays.items()
        }
        dims = {dim for dims, _ in variables.values() for dim in dims}
        return xr.Dataset(variables, {name: labels for name, labels in coords.items() if name in dims})

    posterior: dict[str, tuple[np.ndarray, str | None]] = {}
    for name, (expr, key) in analysis.reported.items():
        level, dim = layout.level(key), analysis.dimension(key) if key else None
        coords |= {dim: level.labels} if dim else {}
        if name in result.values or size * level.size <= max(budget // 5, size):
            posterior[name] = (
                result.values[name] if name in result.values else evaluate(layout, result.values, expr, level.frame),
                dim,
            )
    groups = {"posterior": group(posterior)}
    if result.sample_stats:
        groups["sample_stats"] = group({name: (array.ravel(), None) for name, array in result.sample_stats.items()})
    units = units_of(analysis, result.values) if 0 < size * analysis.rows_used <= budget else []
    if 0 < size * sum(unit.block.work if unit.block else unit.size for unit in units) <= budget:
        logs: dict[str, tuple[np.ndarray, str | None]] = {}
        for unit in units:
            dim, name = _row_dimension(unit.name), f"{unit.name}_data" if unit.block else unit.name
            coords[dim] = np.array(unit.block.level.labels)[unit.groups] if unit.block else layout.frames[name].rows + 1
            logs[name] = np.hstack(list(unit.log_likelihood(result.values)), dtype=np.float32), dim
        groups["log_likelihood"] = group(logs)
        priors = log_priors(analysis, result.values, [name for name in top_level(analysis) if name in posterior])
        groups["log_prior"] = group({name: (array, None) for name, array in priors.items()})
    observed = {}
    for name, outcome in analysis.outcomes.items():
        frame, dim = layout.frames[name], _row_dimension(name)
        observed[name.replace("/", "_")] = xr.DataArray(
            evaluate(layout, {}, outcome.value, frame)[0], {dim: frame.rows + 1}, dim
        )
    return xr.DataTree.from_dict(groups | ({"observed_data": xr.Dataset(observed)} if observed else {}))


def _row_dimension(name: str) -> str:
    return f"{name.replace('/', '_')}_row"


def save(
    folder: Path,
    record: dict[str, Any],
    analysis: Analysis,
    result: Posterior,
    summary: pd.DataFrame,
    tree: "xr.DataTree",
) -> None:
    import xarray as xr

    arrays = {"summary": summary.to_numpy()}
    arrays |= {f"values/{name}": array for name, array in result.values.items() if analysis.unknowns[name].hidden}
    arrays |= {f"states/{name}": array for name, array in result.states.items()}
    arrays |= {} if result.state_weights is None else {"state_weights": result.state_weights}
    arrays |= {
        f"marginals/{n}/{role}": a
        for n, marginal in result.marginals.items()
        for role, a in marginal.arguments().items()
    }
    arrays |= {f"tables/{n}": np.frombuffer(_parquet(table), np.uint8) for n, table in enumerate(analysis.tables)}
    content = {
        "record": record,
        "config": {key: value for key, value in analysis.config.document.items() if key != "data"},
        "tables": [
            {"name": Path(t.name).name, "separator": t.separator, "columns": list(t.cells)} for t in analysis.tables
        ],
        "result": {name: getattr(result, name) for name in _PLAIN_FIELDS},
        "marginals": {name: marginal.name for name, marginal in result.marginals.items()},
        "summary": {"index": list(summary.index), "columns": list(summary.columns)},
    }
    # One archive of arrays: each netCDF variable takes milliseconds to write, and its name may not hold a slash.
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, content=np.frombuffer(json.dumps(content).encode(), np.uint8), **arrays)
    tree = tree.copy()
    tree[OWN_GROUP] = xr.Dataset(
        {"archive": ("byte", np.frombuffer(archive.getbuffer(), np.uint8))}, attrs={"format": FORMAT}
    )
    files = {"summary.csv": csv_text(summary.reset_index()), "fit.json": json_text(record)}
    write_fit(folder, record, {"posterior.nc": tree.to_netcdf(engine="h5netcdf"), **files})


def write_fit(folder: Path, record: dict[str, Any], files: Mapping[str, str | memoryview]) -> None:
    is_same = identity(read_record(folder)) == identity(record)
    write_files({folder / name: content for name, content in files.items()})
    for name in () if is_same else DERIVED_FILES:  # they describe the fit that was here before
        (folder / name).unlink(missing_ok=True)


def identity(record: dict[str, Any]) -> dict[str, Any]:
    """All that a fit's numbers depend on."""
    return {key: record.get(key) for key in ("hashes", "inference", "versions")}


def read_csv(path: Path, texts: list[str]) -> pd.DataFrame:
    """Reads back a table that `csv_text` wrote."""
    table = pd.read_csv(path, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values="")
    for column in texts:  # without the quote that keeps a spreadsheet from running a label
        table[column] = table[column].fillna("").str.replace(r"^'(?=\s*[=+\-@])", "", regex=True)
    return table


def _parquet(table: Table) -> bytes:
    return table.cells.set_axis([f"column {n}" for n in range(table.cells.shape[1])], axis=1).to_parquet(
        index=True, compression="zstd"
    )


def read_record(folder: Path) -> dict[str, Any]:
    """The folder's `fit.json`, or nothing if it has none that can be read."""
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / "fit.json").read_text(encoding="utf-8")))
    return {}


def load(folder: Path, analysis: Analysis | None) -> tuple[dict[str, Any], Analysis, Posterior, pd.DataFrame]:
    import xarray as xr

    path = folder if folder.suffix == ".nc" else folder / "posterior.nc"
    if not path.is_file():
        fix = "Give the folder that `bayesmodels fit --out` wrote; after `by`, one of the folders under its `levels`."
        raise InputError("there is no saved fit here.", fix, Where(str(folder)))
    try:
        with xr.open_datatree(path, engine="h5netcdf", decode_times=False) as tree:
            if (found := tree[OWN_GROUP].attrs["format"]) > FORMAT:
                what = f"this fit has format {found}, and this release reads formats up to {FORMAT}."
                raise InputError(what, "Upgrade bayesmodels.", Where(str(path)))
            arrays = dict(np.load(io.BytesIO(tree[OWN_GROUP]["archive"].to_numpy().tobytes()), allow_pickle=False))
            content = json.loads(arrays["content"].tobytes())
            if analysis and analysis.hashes != content["record"]["hashes"]:
                raise InputError("this fit is of another analysis.", "Fit it again.", Where(str(path)))
            analysis = analysis or _analysis(content, arrays)
            result = Posterior(**content["result"], state_weights=arrays.get("state_weights"))
            for name, unknown in analysis.unknowns.items():
                array = arrays[f"values/{name}"] if unknown.hidden else tree["posterior"][name].to_numpy()
                result.values[name] = array.reshape(-1, analysis.layout.level(unknown.key).size)
            stats = tree["sample_stats"].data_vars if "sample_stats" in tree else {}
            result.sample_stats = {str(name): array.to_numpy() for name, array in stats.items()}
        result.states = {name: arrays[f"states/{name}"] for name in analysis.unknowns if f"states/{name}" in arrays}
        for name, title in content["marginals"].items():
            family = Tabulated if title == Tabulated.name else FAMILIES[title]
            result.marginals[name] = family(**{role: arrays[f"marginals/{name}/{role}"] for role in family.parameters})
        index = pd.Index(content["summary"]["index"], name="parameter", dtype=str)
        return (
            content["record"],
            analysis,
            result,
            pd.DataFrame(arrays["summary"], index, content["summary"]["columns"]),
        )
    except InputError:
        raise
    except Exception as error:  # HDF5, zip, JSON and Parquet each have their own exceptions for a damaged file
        raise InputError(
            f"this is not a saved fit, or it is damaged ({error}).", "Fit it again.", Where(str(path))
        ) from None


def _analysis(content: dict[str, Any], arrays: dict[str, np.ndarray]) -> Analysis:
    tables = [
        Table(
            t["name"],
            pd.read_parquet(io.BytesIO(arrays[f"tables/{n}"].tobytes())).set_axis(t["columns"], axis=1),
            t["separator"],
        )
        for n, t in enumerate(content["tables"])
    ]
    return resolve(replace(read_config(content["config"]), title=content["record"]["title"]), tables)
