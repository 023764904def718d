"""Simulation-based calibration (Talts and others 2018): under a right fit, the truth ranks evenly among the draws."""

from pathlib import Path

import numpy as np
import pandas as pd

from bayesmodels.config.schema import Inference
from bayesmodels.errors import InputError, listing
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.model.variables import Quantity
from bayesmodels.records import frozen
from bayesmodels.results.folder import calibration_files
from bayesmodels.results.simulation.ranks import p_uniform
from bayesmodels.results.simulation.refits import MOST_FAILED, Refit, Source, fit_replicates, has_true_value, one_by_one
from bayesmodels.results.simulation.simulate import simulate, summarised_in_priors
from bayesmodels.system.files import csv_text, json_text

FALSE_ALARM = 0.01
"""The chance that a right fit fails is at most this, over all quantities together."""
FEW_LEVELS, LEVELS_FOLLOWED = 10, 3


@frozen(repr=False)
class Calibration:
    table: pd.DataFrame
    """`quantity, coverage_50, coverage_95, interval_width, error, p_uniform`."""
    replicates: pd.DataFrame
    """`replicate, quantity, truth, median, lower, upper, rank`; the rank runs from 0 to 1."""
    failed: int
    problems: list[str]

    @property
    def trustworthy(self) -> bool:
        return not self.problems

    def save(self, folder: str | Path) -> None:
        calibration_files(Path(folder)).write(self.files())

    def files(self) -> dict[str, str]:
        record = {"trustworthy": self.trustworthy, "problems": self.problems, "failed": self.failed}
        return {
            "calibration.csv": csv_text(self.table),
            "replicates.csv": csv_text(self.replicates),
            "calibration.json": json_text(record),
        }

    def __repr__(self) -> str:
        return "\n".join([repr(self.table), *self.problems])


def calibrate(analysis: Analysis, settings: Inference, replicates: int) -> Calibration:
    if improper := analysis.model.improper:
        raise InputError(
            f"calibration draws from the priors, and that of {listing(improper)} is improper.", "Use proper priors."
        )
    if summarised := summarised_in_priors(analysis.model):
        what = f"a prior reads a summary of `{summarised[0]}`, so each simulated data set would have a different prior."
        raise InputError(what, "To calibrate, write the summary's value as a number.")
    if not analysis.model.unknowns:
        raise InputError("this model has no unknown to recover.", "Give a prior in place of a constant.")
    (results,) = fit_replicates([Source(lambda _: analysis, simulate)], replicates, settings, _ranked)
    failures = [result for result in results if isinstance(result, str)]
    rows = [(number, *row) for number, result in enumerate(results, 1) if not isinstance(result, str) for row in result]
    each = pd.DataFrame(rows, columns=["replicate", "quantity", "truth", "median", "lower", "upper", "rank"])
    columns = ["quantity", "coverage_50", "coverage_95", "interval_width", "error", "p_uniform"]
    table = pd.DataFrame([_summary(*group) for group in each.groupby("quantity", sort=False)], columns=columns)
    problems = []
    if len(wrong := table["quantity"][table["p_uniform"] * len(table) < FALSE_ALARM]):
        problems.append(
            f"The true values of {listing(wrong)} do not fall evenly within their posteriors, so the fit is off."
        )
    if len(failures) > MOST_FAILED * replicates:
        advice = "If vague priors simulate extreme data, try priors that you believe."
        problems.append(
            f"{len(failures)} of {replicates} data sets gave no trustworthy fit. {advice} The first: {failures[0]}"
        )
    return Calibration(table, each, len(failures), problems)


def _ranked(refit: Refit) -> list[tuple[str, float, float, float, float, float]]:
    rows, quantities = [], _quantities(refit.analysis)
    for label, truth, draws in zip(quantities, *refit.truths_and_draws(quantities)):
        below, ties = np.sum(draws < truth), np.sum(draws == truth)
        lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975])
        rows.append((label, truth, median, lower, upper, (below + refit.rng.random() * (ties + 1)) / (len(draws) + 1)))
    return rows


def _quantities(analysis: Analysis) -> dict[str, Quantity]:
    """The single numbers, a few levels of each indexed unknown, and the questions that have a true value."""
    model = analysis.model
    shown = (name for name, key in model.shown.items() if key.is_single or name in model.unknowns)
    subjects = [(model.element_names(name), [model.reported[name]]) for name in shown]
    for label, question in analysis.questions.items():
        if has_true_value(question, model):
            subjects.append((question.names(label), list(question.parts)))
    quantities: dict[str, Quantity] = {}
    for names, parts in subjects:
        for name, member in one_by_one(names if len(names) <= FEW_LEVELS else names[:LEVELS_FOLLOWED], parts).items():
            quantities.setdefault(name, member)
    return quantities


def _summary(quantity: object, rows: pd.DataFrame) -> tuple[object, float, float, float, float, float]:
    ranks = rows["rank"].to_numpy()
    centred = np.abs(ranks - 0.5)
    width, error = (rows["upper"] - rows["lower"]).median(), (rows["median"] - rows["truth"]).abs().median()
    return quantity, np.mean(centred < 0.25), np.mean(centred < 0.475), width, error, p_uniform(ranks)
