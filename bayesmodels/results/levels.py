"""`by`: one analysis for each level of a column, with one table for all. A level that fails does not stop the rest."""

from collections import defaultdict
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from bayesmodels.config.schema import BASELINE, Inference
from bayesmodels.errors import InputError, listing
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.records import frozen
from bayesmodels.results import netcdf
from bayesmodels.results.fit import Fit, fit_analysis, open_fit, table_files
from bayesmodels.results.folder import FIT, FIT_FILES, data_paths, identity, read_record, results_in
from bayesmodels.results.sensitivity.conclusions import HOLDING, NOT_TESTED
from bayesmodels.results.sensitivity.sweep import Sweep, sweep
from bayesmodels.system.files import csv_text, file_name, json_text, read_csv, with_first_cell
from bayesmodels.system.output import Contents, fill
from bayesmodels.system.parallel import parallel_map
from bayesmodels.system.progress import logged
from bayesmodels.system.versions import versions

LEVELS_FOLDER = "levels"


@frozen(repr=False, eq=False)
class Levels:
    analysis: Analysis
    settings: Inference
    summary: pd.DataFrame
    """As a single fit's, with the `by` column in front."""
    records: dict[str, dict[str, Any]]
    """Each fitted level's `fit.json`."""
    failures: dict[str, str]
    """For each level that could not be fitted, why."""
    parts: dict[str, dict[str, Any]]
    """Each level's Fit but for its analysis. Empty if the fits were written straight to `folder`."""
    folder: Path | None = None

    @property
    def column(self) -> str:
        assert self.analysis.config.by
        return self.analysis.config.by.text

    @property
    def problems(self) -> list[str]:
        failed = [f"{label} could not be fitted: {why}" for label, why in self.failures.items()]
        return failed + [f"{label}: {p}" for label, record in self.records.items() for p in record["problems"]]

    @property
    def trustworthy(self) -> bool:
        return not self.problems

    @cached_property
    def answers(self) -> pd.DataFrame:
        """One row for each level and question."""
        columns = ["question", "mean", "sd", "lower", "upper", "mcse", "is_probability", "trustworthy", "median"]
        by = _heading(self.column, columns)
        rows = [
            {**found, by: level, "question": label, "trustworthy": record["trustworthy"]}
            for level, record in self.records.items()
            for label, found in record["questions"].items()
        ]
        return pd.DataFrame(rows, columns=[by, *columns])

    def __getitem__(self, level: str | int) -> Fit:
        label = str(level)
        if self.folder:
            return open_fit(self.folder / _folders(self.analysis)[label], self.analysis.for_level(label))
        return Fit(self.analysis.for_level(label), **self.parts[label])

    @property
    def record(self) -> dict[str, Any]:
        folders = _folders(self.analysis)
        return {
            "format": netcdf.FORMAT,
            "title": self.analysis.title,
            "by": self.column,
            "trustworthy": self.trustworthy,
            "problems": self.problems,
            "rows_used": sum(record["rows_used"] for record in self.records.values()),
            "levels": {label: record | {"folder": folders[label]} for label, record in self.records.items()},
            "failures": self.failures,
            "seed": self.settings.seed,
            "inference": asdict(self.settings),
            "versions": versions(),
            "hashes": self.analysis.hashes,
            "wording": self.analysis.wording,
        }

    @logged()
    def save(self, folder: str | Path, pointwise: bool = True) -> None:
        """Writes `summary.csv`, `answers.csv` and `fit.json` for all levels, and each level's fit under `levels`."""
        output, folders = results_in(Path(folder), FIT, self.record, data_paths(self.analysis)), _folders(self.analysis)
        output.check(file_names(self.analysis))
        with output.draft() as draft:

            def saved(label: str) -> dict[str, Any]:
                fit = self[label]
                fill(draft / folders[label], fit.files(pointwise))
                return fit.record

            records = dict(zip(self.records, parallel_map(saved, list(self.records), "Saving")))
            fill(draft, replace(self, records=records).overall_files(draft))

    def overall_files(self, draft: Path) -> Contents:
        """For a draft that holds each level's files."""
        tables = {"summary.csv": self._summary_text(draft), "answers.csv": csv_text(self.answers)}
        return tables | {"fit.json": json_text(self.record)}

    def _summary_text(self, draft: Path) -> str:
        """From the levels' own rows, since spelling out their numbers again would take a twentieth of the fit."""
        folders, parts = _folders(self.analysis), [csv_text(self.summary[:0])]
        for label in self.records:
            _, rows = (draft / folders[label] / "summary.csv").read_bytes().decode().split("\n", 1)
            parts.append(with_first_cell(label, rows))
        return "".join(parts)

    def __repr__(self) -> str:
        shown = self.answers if len(self.answers) else self.summary
        return "\n".join([f"{self.analysis.title}, by {self.column}", *self.problems, repr(shown)])


def stacked(tables: dict[str, pd.DataFrame], column: str) -> pd.DataFrame:
    """Each level's table, in one with the `by` column in front."""
    return _labelled(pd.concat(tables), column)


def _labelled(table: pd.DataFrame, column: str) -> pd.DataFrame:
    table.insert(0, _heading(column, list(table.columns)), table.index.get_level_values(0))
    return table.reset_index(drop=True)


def _heading(column: str, others: list[str]) -> str:
    """Data may well have a column `method` or `parameter`, as our tables do."""
    return f"by_{column}" if column in others else column


def _folders(analysis: Analysis) -> dict[str, str]:
    """Numbered, since two labels can come to one file name."""
    return {label: f"{LEVELS_FOLDER}/{n}-{file_name(label)}" for n, label in enumerate(analysis.levels, start=1)}


def file_names(analysis: Analysis) -> list[str]:
    """Those that a fit of this analysis, with or without `by`, is known to write."""
    if not analysis.levels:
        return [*FIT_FILES, *table_files(analysis).values()]
    of_levels = [f"{folder}/{name}" for folder in _folders(analysis).values() for name in FIT_FILES]
    return ["summary.csv", "answers.csv", "fit.json", *of_levels]


def fit_levels(analysis: Analysis, settings: Inference, folder: Path | None = None) -> Levels:
    """With a draft's `folder`, each fit is written there as it ends and then let go, so memory stays level."""
    folders = _folders(analysis)

    def one(label: str) -> str | tuple[dict[str, Any], pd.DataFrame, dict[str, Any] | None]:
        try:
            fit = fit_analysis(analysis.for_level(label), settings)
        except InputError as error:
            return " ".join(error.sentences)
        if folder:
            fill(folder / folders[label], fit.files(pointwise=False))
        part = {name: getattr(fit, name) for name in fit.__dataclass_fields__ if name != "analysis"}
        return fit.record, fit.summary, None if folder else part

    # The first level is fitted before any worker starts, so all inherit its compiled model.
    ended = dict(zip(folders, parallel_map(one, list(folders), "Levels fitted")))
    fitted = {label: result for label, result in ended.items() if not isinstance(result, str)}
    failures = {label: result for label, result in ended.items() if isinstance(result, str)}
    if not fitted:
        raise InputError("no level could be fitted. For the first: " + next(iter(failures.values())))
    assert analysis.config.by
    summaries = pd.concat({label: result[1] for label, result in fitted.items()})
    summary = _labelled(summaries.reset_index(1), analysis.config.by.text)
    records = {label: result[0] for label, result in fitted.items()}
    parts = {label: result[2] for label, result in fitted.items() if result[2]}
    return Levels(analysis, settings, summary, records, failures, parts, folder)


def open_levels(folder: Path, analysis: Analysis) -> Levels:
    record = read_record(folder)
    summary = read_csv(folder / "summary.csv", texts=["parameter"])
    return Levels(analysis, Inference(**record["inference"]), summary, record["levels"], record["failures"], {}, folder)


def sweep_levels(levels: Levels) -> Sweep:
    """Each level's sweep, in one table with the `by` column in front."""
    labels = list(levels.records)
    sweeps = dict(zip(labels, parallel_map(lambda label: sweep(levels[label]), labels, "Levels swept")))

    table, power, evidence = (
        stacked({label: getattr(swept, name) for label, swept in sweeps.items()}, levels.column)
        for name in ("table", "power", "evidence")
    )
    moving = defaultdict[str, list[str]](list)
    for label, swept in sweeps.items():
        for subject in swept.moving:
            moving[subject].append(label)
    sentences = [f"{subject} moves under some variant for {listing(own)}." for subject, own in moving.items()]
    variants = table[table["variant"] != BASELINE]
    if len(failed := variants.iloc[:, 0][~variants["trustworthy"]].unique()):
        sentences.append(f"Some variant failed its checks for {listing(failed)}, and nothing can be said under it.")
    elif len(variants) and not sentences:
        sentences = [f"Every estimate holds at every fitted level, under every variant: {HOLDING}."]
    if len(led := power.iloc[:, 0][power["diagnosis"] != ""].unique()):
        sentences.append(f"The priors shape some result for {listing(led)}.")
    elif power["prior"].notna().any():
        sentences.append("At no level does slightly more or less weight on the priors move a checked result.")
        sentences[-1] += " That does not test a flat prior."
    problems = [f"{label} could not be fitted: {why}" for label, why in levels.failures.items()]
    problems += [f"{label}: {problem}" for label, swept in sweeps.items() for problem in swept.problems]
    return Sweep(table, power, evidence, sentences or [NOT_TESTED], problems, identity(levels.record))
