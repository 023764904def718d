"""A folder of results. It holds one fit, and only that fit's sweep, checks, report and figures."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesmodels.errors import InputError, Where
from bayesmodels.records import frozen
from bayesmodels.results import unlisted
from bayesmodels.results.unlisted import FIT, REPORT
from bayesmodels.system.files import read_json
from bayesmodels.system.output import Entry, Ledger, Output

if TYPE_CHECKING:
    from bayesmodels.frontend.analysis import Analysis

FIT_FILES = ("posterior.nc", "summary.csv", "fit.json")
SWEEP_FILES = ("sweep.csv", "sweep.json")
CHECK_FILES = ("checks.csv", "checks.json")
DERIVED_FILES = (*SWEEP_FILES, *CHECK_FILES, "report.html")


@frozen()
class Results(Output):
    """A fit, or what is made from one. Its `source` tells that fit from others."""

    def ledger(self) -> Ledger:
        ledger = super().ledger()
        if "fit.json" not in ledger:
            found, source = unlisted.of_fit(self.folder), _source(read_record(self.folder))
            ledger = {name: e._replace(source=source) for name, e in found.items()} | ledger
        if changed := unlisted.changed_fits(self.folder, ledger):
            source = _source(read_record(self.folder))
            ledger |= {name: e._replace(source=source) for name, e in changed.items()}
        return ledger

    def outdates(self, entry: Entry) -> bool:
        is_of_another_fit = entry.source not in ("", self.source)
        return entry.kind == self.kind or (self.kind == FIT and is_of_another_fit)

    def place_in_order(self, name: str) -> int:
        """`posterior.nc` is never missing, and `fit.json` is there only while all its fit's files are."""
        return {"posterior.nc": -1, "fit.json": 1, "sweep.json": 1}.get(name, 0)

    def refuse_obstacles(self, names: list[str], ledger: Ledger) -> None:
        if self.kind == FIT:  # even with `by`, which writes none: it would be opened as this fit
            names = [*names, "posterior.nc"]
        super().refuse_obstacles(names, ledger)
        fit = ledger.get("fit.json")
        if self.kind != FIT and self.source and fit and fit.source != self.source and self.owns("fit.json"):
            what = f"this folder holds another fit than the one that this {self.kind} is of."
            raise InputError(what, "Save the fit here first, or choose another folder.", Where(str(self.folder)))


@frozen()
class Named(Output):
    """Files that the user asks for by name, such as predictions. A new fit in their folder leaves them alone."""

    starts: Mapping[str, str] = field(default_factory=dict)
    """By name, a pattern for how such a file starts. It is all that tells one that 0.2.0 wrote."""

    def ledger(self) -> Ledger:
        ledger = super().ledger()
        starts = {name: start for name, start in self.starts.items() if name not in ledger}
        return unlisted.by_looks(self.folder, self.kind, starts) | ledger


def results_in(folder: Path, kind: str, record: dict[str, Any] | None = None, inputs: Sequence[Path] = ()) -> Results:
    """Without the fit's `record`, it serves only to `check`."""
    return Results(folder, kind, inputs, _source(record) if record else "")


def named(path: Path, what: str, start: str | None = None, inputs: Sequence[Path] = ()) -> Named:
    """One file, which has been checked to be ours to write."""
    output = Named(path.parent, f"{what}: {path.name}", inputs, starts={path.name: start} if start else {})
    output.check([path.name])
    return output


def report_file(path: Path, record: dict[str, Any] | None, inputs: Sequence[Path]) -> Output:
    """Checked, as `named` is. Only `report.html` belongs to its folder's fit."""
    if path.name != "report.html":
        return named(path, REPORT, unlisted.PAGE, inputs)
    output = results_in(path.parent, REPORT, record, inputs)
    output.check([path.name])
    return output


def calibration_files(folder: Path, inputs: Sequence[Path] = ()) -> Named:
    """Checked, as `named` is."""
    output = Named(folder, "calibration", inputs, starts=unlisted.CALIBRATION)
    output.check(unlisted.CALIBRATION)
    return output


def data_paths(analysis: "Analysis") -> list[Path]:
    """The config's own data, and any file that was read in its place."""
    from bayesmodels.data.sources import data_files  # it needs pandas, and Snakemake loads this module

    return [*data_files(analysis.config), *(Path(table.name) for table in analysis.tables)]


def read_record(folder: Path) -> dict[str, Any]:
    return read_json(folder / "fit.json")


def identity(record: dict[str, Any]) -> dict[str, Any]:
    """All that a fit's numbers depend on."""
    return {key: record.get(key) for key in ("hashes", "inference", "versions")}


def _source(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(identity(record), sort_keys=True).encode()).hexdigest()[:16]
