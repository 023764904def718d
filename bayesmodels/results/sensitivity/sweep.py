"""Prior sensitivity: every quantity under every variant, and power-scaling (Kallioinen and others 2024)."""

from contextlib import suppress
from dataclasses import field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesmodels.config.schema import BASELINE
from bayesmodels.errors import InputError, Problems
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.inference.choose import infer
from bayesmodels.model.expr import Expr, Items, unwrap
from bayesmodels.model.model import Model
from bayesmodels.records import frozen
from bayesmodels.results.added_levels import too_few_added
from bayesmodels.results.decisions import best_actions, decide, decision_faults
from bayesmodels.results.evidence import bayes_factors, hypothesis_models
from bayesmodels.results.fit import Fit
from bayesmodels.results.folder import identity, results_in
from bayesmodels.results.questions import Answer, answer_all, answer_faults
from bayesmodels.results.sensitivity.conclusions import conclusions, furthest, spread, what_moves
from bayesmodels.results.sensitivity.power import power_scaling
from bayesmodels.results.sensitivity.reweight import reweighting
from bayesmodels.results.summary import ERRORS, ESTIMATES, summarise
from bayesmodels.results.unlisted import SWEEP
from bayesmodels.system.files import csv_text, json_text, read_csv, read_json
from bayesmodels.system.parallel import parallel_map, single_threaded_blas

COLUMNS = ["variant", "quantity", "mean", "sd", "lower", "upper", "shift", "method", "trustworthy"]
COLUMNS += ["median", "mcse_mean", *ERRORS]
_POSITIONS = ["mean", "median", "lower", "upper"]
_TABLES = ("power", "evidence", "decisions")


@frozen(repr=False)
class Sweep:
    table: pd.DataFrame
    """As in `sweep.csv`. `shift` is in baseline posterior sds."""
    power: pd.DataFrame
    """`quantity, prior, likelihood, diagnosis`: how far each posterior moves as either is given more weight."""
    evidence: pd.DataFrame
    """`variant, hypothesis, log_bf, mcse`."""
    conclusions: list[str]
    problems: list[str]
    of_fit: dict[str, Any]
    """The hashes, settings and versions of the baseline fit."""
    decisions: pd.DataFrame = field(default_factory=pd.DataFrame)
    """`variant, action, p_best, mcse`, for the variants that passed their checks."""
    moving: list[str] = field(default_factory=list)
    """What moves under some variant, in words. It is not saved: `conclusions` has it."""

    @property
    def trustworthy(self) -> bool:
        return not self.problems

    def save(self, folder: str | Path) -> None:
        record = {"trustworthy": self.trustworthy, "problems": self.problems, "conclusions": self.conclusions}
        record |= {name: getattr(self, name).to_dict("list") for name in _TABLES} | {"fit": self.of_fit}
        files = {"sweep.csv": csv_text(self.table), "sweep.json": json_text(record)}
        results_in(Path(folder), SWEEP, self.of_fit).write(files)

    def __repr__(self) -> str:
        return "\n".join([*self.conclusions, *self.problems])


def open_sweep(folder: Path, fit_record: dict[str, Any]) -> Sweep | None:
    """The sweep in `folder`, if it is whole and belongs to the fit."""
    with suppress(OSError, ValueError, KeyError):
        record = read_json(folder / "sweep.json")
        if record["fit"] == identity(fit_record):
            table = read_csv(folder / "sweep.csv", ["variant", "quantity", "method"])
            power, evidence, decisions = (pd.DataFrame(record[name]).fillna(np.nan).infer_objects() for name in _TABLES)
            return Sweep(table, power, evidence, record["conclusions"], record["problems"], record["fit"], decisions)
    return None


@frozen()
class _Result:
    rows: pd.DataFrame
    hypotheses: dict[str, dict[str, float]]
    decisions: dict[str, dict[str, float]]
    problems: list[str]


def sweep(fit: Fit, reweight: bool = True) -> Sweep:
    """Variants are reweighted from the baseline's draws where that is checked to be valid, and refitted otherwise."""
    fit.require_model()
    variants, problems = {}, Problems()
    for label, overrides in fit.analysis.config.variants.items():
        try:
            variants[label] = fit.analysis.varied(overrides)
        except InputError as error:
            problems.found += [replace(problem, what=f"under `{label}`, {problem.what}") for problem in error.problems]
    problems.raise_any()
    results = {
        BASELINE: _Result(
            _rows(fit.summary, fit.answers, fit.method, fit.trustworthy),
            fit.hypotheses,
            fit.decisions,
            fit.problems,
        )
    }
    results |= zip(
        variants,
        parallel_map(lambda label: _variant(fit, label, variants[label], reweight), list(variants), "Variants"),
    )
    table = pd.concat(
        {label: result.rows for label, result in results.items()}, names=["variant", "quantity"]
    ).reset_index()
    keys = ["quantity", "is_answer"]  # a question's label may be a parameter's name too
    baseline = table[table["variant"] == BASELINE].drop_duplicates(keys)
    baseline = table[keys].merge(baseline, how="left", on=keys)
    table[_POSITIONS] = table[_POSITIONS].sub(_turns(fit, table, baseline), axis=0)
    table["shift"] = _shifts(table, baseline)
    factors = [
        (v, label, h["log_bf"], h["mcse"]) for v, result in results.items() for label, h in result.hypotheses.items()
    ]
    evidence = pd.DataFrame(factors, columns=["variant", "hypothesis", "log_bf", "mcse"])
    with single_threaded_blas():
        power = power_scaling(fit)
    actions = {label: best_actions(result.decisions) for label, result in results.items() if not result.problems}
    chances = [
        (label, action, worth["p_best"], worth.get("mcse_p_best", np.nan))
        for label, result in results.items()
        if not result.problems
        for action, worth in result.decisions.items()
    ]
    troubles = [f"Under `{label}`: {problem}" for label, result in results.items() for problem in result.problems]
    worst = furthest(fit, table)
    return Sweep(
        table[COLUMNS],
        power,
        evidence,
        conclusions(fit, table, worst, power, evidence, actions),
        troubles,
        identity(fit.record),
        pd.DataFrame(chances, columns=["variant", "action", "p_best", "mcse"]),
        what_moves(fit, worst, evidence, actions),
    )


def _turns(fit: Fit, table: pd.DataFrame, baseline: pd.DataFrame) -> np.ndarray:
    """For a direction, the whole turns of the circle by which it lies from the baseline's; and otherwise 0."""
    periods = {
        (label, False): quantity.period
        for name, quantity in fit.model.reported.items()
        if quantity.period
        for label in quantity.plate.names(name)
    }
    for label, question in fit.analysis.questions.items():
        if period := question.parts[0].period:
            periods |= {(name, True): period for name in question.names(label)}
    turn = np.array([periods.get(key, np.nan) for key in zip(table["quantity"], table["is_answer"])])
    return np.nan_to_num(turn * np.round((table["median"] - baseline["median"]).to_numpy() / turn))


def _shifts(table: pd.DataFrame, baseline: pd.DataFrame) -> np.ndarray:
    """How far each mean is from the baseline's, in its sds. Where either has no mean, the medians are compared."""
    by_mean, by_median = (table[part].to_numpy() - baseline[part].to_numpy() for part in ("mean", "median"))
    change = np.where(np.isfinite(by_mean), by_mean, by_median)
    scale = np.where(spread(baseline) > 0, spread(baseline), spread(table))
    with np.errstate(all="ignore"):
        return np.where(change == 0, 0.0, change / scale)


def _variant(fit: Fit, label: str, variant: Analysis, reweight: bool) -> _Result:
    settings, weights = fit.settings, None
    try:
        if reweight and not variant.decisions and (found := reweighting(fit, variant.model)):
            result, weights = found
        else:
            result = infer(variant.model, settings)
    except InputError as error:  # one variant that has no posterior does not stop the others
        rows = _rows(fit.summary * np.nan, {}, "", False)
        return _Result(rows, {}, {}, error.sentences)
    answers = answer_all(variant, result, settings.seed, weights)
    try:
        hypotheses, problems = bayes_factors(
            hypothesis_models(variant, variant.config.variants[label]), result, settings
        )
    except InputError:  # the variant makes the tested prior improper
        hypotheses, problems = {name: {"log_bf": np.nan, "mcse": np.nan} for name in fit.hypotheses}, []
    decisions = decide(variant.model, variant.decisions, result, settings.seed)
    problems = [*result.problems, *problems, *too_few_added(variant.model, result, weights), *answer_faults(answers)]
    problems += decision_faults(decisions)
    method = result.method if weights is None else "reweighted"
    summary = summarise(variant.model, result, variant.config.interval, diagnose=False, weights=weights)
    if len(pinned := _pinned(fit.model, variant.model)):
        summary = pd.concat([summary, pinned.drop(summary.index, errors="ignore")])
    rows = _rows(summary, answers, method, not problems)
    return _Result(rows, hypotheses, decisions, problems)


def _pinned(baseline: Model, variant: Model) -> pd.DataFrame:
    """Rows for the estimates that the variant makes plain numbers, which a summary leaves out."""
    values = {}
    for name in baseline.reported:
        for position, label in enumerate(baseline.element_names(name)):
            own: Expr | None = variant.definitions.get(label) or variant.definitions.get(label.partition("[")[0])
            if own and isinstance(listed := unwrap(own), Items) and name in baseline.plates.entries:
                own = listed.args[position]
            if own and own.constant is not None:
                values[label] = own.constant
    return pd.DataFrame(dict.fromkeys(_POSITIONS, values), dtype=float).assign(sd=0.0)


def _rows(summary: pd.DataFrame, answers: dict[str, Answer], method: str, trustworthy: bool) -> pd.DataFrame:
    columns = [*ESTIMATES, "mcse_mean", *ERRORS]
    asked = np.array([[found.row[column] for column in columns] for found in answers.values()])
    numbers = np.vstack([summary.reindex(columns=columns).to_numpy(), asked.reshape(-1, len(columns))])
    table = dict(zip(columns, numbers.T)) | {"method": method, "trustworthy": trustworthy}
    table["is_answer"] = np.arange(len(numbers)) >= len(summary)
    return pd.DataFrame(table, [*summary.index, *answers])
