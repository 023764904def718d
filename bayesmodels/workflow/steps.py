"""The steps that fill a folder of results, each of which keeps what is there if it is still current."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bayesmodels.errors import InputError
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.report import compose
from bayesmodels.results.fit import Fit, fit_analysis, open_fit, table_files
from bayesmodels.results.folder import CHECK_FILES, FIT_FILES, SWEEP_FILES, data_paths, read_record, results_in
from bayesmodels.results.levels import Levels, file_names, fit_levels, open_levels, sweep_levels
from bayesmodels.results.netcdf import is_damaged
from bayesmodels.results.sensitivity.sweep import Sweep, open_sweep, sweep
from bayesmodels.results.unlisted import CHECKS, FIT, REPORT, SWEEP, figures_kind
from bayesmodels.system.output import fill
from bayesmodels.system.versions import versions
from bayesmodels.workflow.study import INDEX, RECEIPTS


def check(folder: Path, analysis: Analysis, kind: str, names: Iterable[str]) -> None:
    """Refuses now what a later step could not write."""
    results_in(folder, kind, inputs=data_paths(analysis)).check(names)


def check_sweep(folder: Path, analysis: Analysis) -> None:
    check(folder, analysis, SWEEP, SWEEP_FILES)


def check_report(folder: Path, analysis: Analysis, figures: str | None = None) -> None:
    check_sweep(folder, analysis)
    check(folder, analysis, CHECKS, CHECK_FILES)
    check(folder, analysis, REPORT, ["report.html"])
    if figures:  # their names follow from the fit, so those of the last report stand for them
        kind = figures_kind(figures)
        earlier = [name for name, entry in results_in(folder, kind).ledger().items() if entry.kind == kind]
        check(folder, analysis, kind, earlier or [f"figures/any.{figures}"])


def fit_to(folder: Path, analysis: Analysis, method: str | None = None, seed: int | None = None) -> Fit | Levels:
    settings = analysis.config.inference.changed(method=method, seed=seed)
    planned = {"hashes": analysis.hashes, "inference": asdict(settings), "versions": versions()}
    output = results_in(folder, FIT, planned, data_paths(analysis))
    output.check(file_names(analysis))
    if not analysis.levels:
        fit = fit_analysis(analysis, settings)
        fit.save(folder)
        return fit
    with output.draft() as draft:
        levels = fit_levels(analysis, settings, draft)
        fill(draft, levels.overall_files(draft))
    return replace(levels, folder=folder)


def fit_in(folder: Path, analysis: Analysis, method: str | None = None, seed: int | None = None) -> Fit | Levels:
    """The fit in `folder` if it is of this analysis and data; otherwise a new one, which is saved there."""
    # A single fit is read from a file that has its own checksum. Levels are read from files that could be edited.
    check(folder, analysis, FIT, ["summary.csv", "fit.json"] if analysis.levels else [])
    saved = read_record(folder)
    # A seed or a method that was given to `fit` on the command line still stands, unless another is asked for.
    asked = {key: value for key, value in (("method", method), ("seed", seed)) if value is not None}
    is_current = saved.get("hashes") == analysis.hashes and saved.get("versions") == versions()
    files = [folder / name for name in _saved_names(saved, analysis)] if is_current else []
    is_whole = is_current and all(file.exists() for file in files)
    if is_whole and analysis.levels:  # they are opened only later, one by one
        is_whole = not any(is_damaged(file) for file in files if file.suffix == ".nc")
    if is_whole and asked.items() <= saved["inference"].items():
        with suppress(InputError, OSError):
            fitted = open_levels(folder, analysis) if analysis.levels else open_fit(folder, analysis)
            if saved.get("wording") != analysis.wording:
                with suppress(InputError):  # an edited summary.csv stays, and need not stop a report
                    fitted.save(folder, pointwise=not analysis.levels)
            return fitted
    return fit_to(folder, analysis, method, seed)


def _saved_names(record: dict[str, Any], analysis: Analysis) -> list[str]:
    of_one_fit = [*FIT_FILES, *table_files(analysis).values()]
    if "levels" not in record:
        return of_one_fit
    of_levels = [f"{level['folder']}/{name}" for level in record["levels"].values() for name in of_one_fit]
    return ["summary.csv", "answers.csv", *of_levels]


def sweep_in(folder: Path, fitted: Fit | Levels, again: bool = False) -> Sweep:
    """The sweep in `folder` if it is of this fit; otherwise a new one, which is saved there."""
    if again or not (swept := open_sweep(folder, fitted.record)):
        swept = sweep_levels(fitted) if isinstance(fitted, Levels) else sweep(fitted)
        swept.save(folder)
    return swept


def _links(folder: Path, analysis: Analysis) -> list[tuple[str, str]]:
    """To the study's index, if the folder is part of a study, and to the tables in the folder."""
    links = [("← All analyses", f"../{INDEX}")] if (folder.parent / RECEIPTS).is_dir() else []
    tables = ["summary.csv", "answers.csv", "sweep.csv", "checks.csv", *table_files(analysis).values()]
    return links + [(name, quote(name)) for name in tables if (folder / name).is_file()]


def report_in(folder: Path, fitted: Fit | Levels, swept: Sweep, figures: str | None = None) -> int:
    """Writes the report with its checks and, given a file type, its figures. Returns how many files those are."""
    page, record, inputs = compose(fitted, swept), fitted.record, data_paths(fitted.analysis)
    results_in(folder, CHECKS, record, inputs).write(page.files)
    page = replace(page, links=_links(folder, fitted.analysis))
    html, pictures = page.html(), page.figure_files(figures) if figures else {}
    if figures:
        files = {f"figures/{name}": picture for name, picture in pictures.items()}
        results_in(folder, figures_kind(figures), record, inputs).write(files)
    results_in(folder, REPORT, record, inputs).write({"report.html": html})
    return len(pictures)
