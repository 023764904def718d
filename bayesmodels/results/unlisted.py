"""Recognises results that are in no ledger: those that 0.2.0 wrote, and those that were copied without it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bayesmodels.errors import InputError
from bayesmodels.system.files import csv_text, json_text, read_json
from bayesmodels.system.output import Entry, Ledger, checksum

FIT, SWEEP, CHECKS, REPORT = "fit", "sweep", "checks", "report"
"""Kinds of output."""

FIGURE = r"\d+-\d+-[\w-]+\.(pdf|png|svg)"
"""A figure's file name."""

# How each file starts.
PAGE = r'\s*<!DOCTYPE html>\n<html lang="en">\n(?s:.*)--ink: #1c2530; --soft: #56616e;'
INDEX = r"(?s)(?=.*<title>Analyses</title>)" + PAGE
PREDICTIONS = r".*,(.+)_mean(\"?),\2\1_sd\2,\2\1_lower\2,\2\1_upper\2(,\2\1_median\2)?\n"
COMPARISON = "model,elpd_loo,se,elpd_diff,se_diff,weight,log_evidence,units,refits,trustworthy\n"
ANYTHING = ""
CALIBRATION = {
    "calibration.csv": "quantity,coverage_50,coverage_95,interval_width,error,p_uniform\n",
    "replicates.csv": "replicate,quantity,truth,median,lower,upper,rank\n",
    "calibration.json": r'\{\n  "trustworthy": \w+,\n  "problems": ',
    "calibration.png": r"(?s:.PNG.*Matplotlib version)",
}
_SWEEP = {
    "sweep.csv": "(.*,)?variant,quantity,mean,sd,lower,upper,shift,method,trustworthy(,median,mcse_mean,.*)?\n",
    "sweep.json": r'\{\n  "trustworthy": \w+,\n  "problems": ',
}
_CHECKS = {
    "checks.csv": "(.*,)?outcome,statistic,observed,lower,upper,p_value,misfit,rows,data_sets,advice\n",
    "checks.json": r'\{\n  "fits": \w+,\n  "checks": ',
}
_LEVELS = {
    "fit.json": r'\{\n  "format": \d+,\n  "title": .*\n  "by": ',
    "summary.csv": ".*,parameter,mean,sd,median,lower,upper,mcse_mean,ess_bulk,ess_tail,r_hat(,mcse_sd,.*)?\n",
    "answers.csv": ".*,question,mean,sd,lower,upper,mcse,is_probability,trustworthy(,median)?\n",
}
_START_BYTES = 20_000


def figures_kind(suffix: str) -> str:
    return f"{suffix} figures"


def by_looks(folder: Path, kind: str, starts: Mapping[str, str]) -> Ledger:
    """Of the files that start as ours do."""
    found = {}
    for name, start in starts.items():
        with suppress(OSError):
            if (folder / name).is_file():
                with (folder / name).open("rb") as file:
                    if re.match(start, file.read(_START_BYTES).decode(errors="replace")):
                        found[name] = Entry(kind, checksum(folder / name), is_guess=True)
    return found


def of_fit(folder: Path) -> Ledger:
    """Of the fit in `folder`, and of what was made from it."""
    found = _saved_fit(folder) or by_looks(folder, FIT, _LEVELS)
    if found:
        for level in (folder / "levels").glob("[0-9]*-*/"):
            found |= {f"levels/{level.name}/{name}": entry for name, entry in _saved_fit(level).items()}
        for path in (folder / "figures").glob("*"):
            if match := re.fullmatch(FIGURE, path.name):
                found |= by_looks(folder, figures_kind(match[1]), {f"figures/{path.name}": ANYTHING})
    if "fit" in read_json(folder / "sweep.json"):
        found |= by_looks(folder, SWEEP, _SWEEP)
    return found | by_looks(folder, CHECKS, _CHECKS) | by_looks(folder, REPORT, {"report.html": PAGE})


def changed_fits(folder: Path, ledger: Ledger) -> Ledger:
    """Of the saved fits in `ledger` that nobody has edited, but that are damaged, or had another copied over them."""
    from bayesmodels.results.netcdf import is_damaged

    found: Ledger = {}
    for name, entry in ledger.items():
        path = folder / name
        if path.name == "posterior.nc" and path.is_file() and (now := checksum(path)) != entry.sha256:
            if is_damaged(path):
                found[name] = entry._replace(sha256=now, is_guess=True)
            elif (record := name.removesuffix(path.name) + "fit.json") in ledger:
                copied = _saved_fit(path.parent)
                if "fit.json" in copied and copied["fit.json"].sha256 != ledger[record].sha256:
                    found |= {name.removesuffix(path.name) + own: entry for own, entry in copied.items()}
    return found


def _saved_fit(folder: Path) -> Ledger:
    """`posterior.nc` holds what was written beside it, so an edit to that is seen."""
    if not (folder / "posterior.nc").is_file():
        return {}
    import pandas as pd  # only now, since Snakemake loads this module

    from bayesmodels.results.netcdf import opened

    try:
        with opened(folder / "posterior.nc") as (_, content, arrays):
            labels = content["summary"]
            summary = pd.DataFrame(arrays["summary"], pd.Index(labels["index"], name="parameter"), labels["columns"])
            texts = {"summary.csv": csv_text(summary.reset_index()), "fit.json": json_text(content["record"])}
    except InputError:
        return {}
    unedited = [n for n, text in texts.items() if (folder / n).is_file() and (folder / n).read_bytes() == text.encode()]
    found = {name: Entry(FIT, checksum(folder / name)) for name in unedited}
    return found | by_looks(folder, FIT, {"posterior.nc": ANYTHING})
