"""The Fit: an analysis with its posterior, and all that can be asked of it."""

import sys
from dataclasses import asdict, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesmodels.config.schema import Inference
from bayesmodels.data.sources import Data
from bayesmodels.errors import InputError, Problem, listing
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.frontend.new_groups import table_notes
from bayesmodels.inference.choose import infer
from bayesmodels.inference.diagnostics import Mixing
from bayesmodels.inference.posterior import Posterior
from bayesmodels.model.model import Model
from bayesmodels.records import frozen
from bayesmodels.results import netcdf, store
from bayesmodels.results.added_levels import too_few_added
from bayesmodels.results.decisions import decide, decision_faults
from bayesmodels.results.evidence import bayes_factors, hypothesis_models
from bayesmodels.results.folder import FIT_FILES, data_paths, results_in
from bayesmodels.results.goodness.context import Context, context_of
from bayesmodels.results.pointwise import top_level
from bayesmodels.results.predict import Indices, Prediction
from bayesmodels.results.questions import Answer, answer, answer_all, answer_faults, answer_table
from bayesmodels.results.summary import chain_rows, summarise
from bayesmodels.results.tails import is_heavy_tailed
from bayesmodels.results.tree import IN_MEMORY_CELLS, SAVED_CELLS, to_groups, to_tree
from bayesmodels.results.unlisted import FIT
from bayesmodels.results.unsettled import unsettled_definitions
from bayesmodels.system.files import csv_text, file_name
from bayesmodels.system.output import Contents
from bayesmodels.system.progress import logged
from bayesmodels.system.versions import versions

if TYPE_CHECKING:
    import xarray as xr

ANSWERS_FOLDER = "answers"
MEDIAN_NOTE = "The median is given for"


@frozen(repr=False, eq=False)
class Fit:
    analysis: Analysis
    settings: Inference
    result: Posterior
    """The draws, and whatever else the method found."""
    summary: pd.DataFrame
    """Indexed by parameter, with the columns of `summary.csv`."""
    answers: dict[str, Answer]
    """By label. A question with several has one for each, as `LABEL[oak]`."""
    hypotheses: dict[str, dict[str, float]]
    decisions: dict[str, dict[str, float]]
    problems: list[str]
    notes: list[str]
    versions: dict[str, str] = field(default_factory=versions)
    saved_context: Context | None = None
    """Of a fit that was opened without its data."""

    @property
    def model(self) -> Model:
        return self.analysis.model

    @cached_property
    def context(self) -> Context:
        return self.saved_context or context_of(self.analysis)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """For each question with several answers, a row for each."""
        return {
            label: answer_table(question, map(self.answers.__getitem__, names))
            for label, question in self.analysis.questions.items()
            if question.columns and self.answers.keys() >= {*(names := question.names(label))}
        }

    @property
    def method(self) -> str:
        return self.result.method

    @property
    def trustworthy(self) -> bool:
        return not self.problems

    @property
    def log_evidence(self) -> float | None:
        """None without data, under an improper prior, or if the fit failed its checks."""
        return None if self.model.improper else self.result.log_normaliser

    @property
    def sampled(self) -> pd.DataFrame:
        return chain_rows(self.model, self.result, self.summary)

    @property
    def simulated(self) -> list[str]:
        """The quantities, answers and actions whose numbers come from random draws."""
        labels = list(self.summary.index[self.summary["ess_bulk"].notna()])
        labels += [label for label, found in self.answers.items() if found.is_simulated]
        return labels + [action for action, worth in self.decisions.items() if worth["mcse"] > 0]

    @cached_property
    def main_labels(self) -> list[str]:
        """The rows of the summary that are not one group's effect or state: single numbers and fixed effects."""
        fixed = top_level(self.model)
        main = [name for name, quantity in self.model.reported.items() if quantity.plate.key.is_single or name in fixed]
        return [label for name in main for label in self.model.element_names(name)]

    @cached_property
    def posterior(self) -> "xr.DataTree":
        """For ArviZ, with labelled coordinates."""
        return to_tree(self.model, self.result, IN_MEMORY_CELLS, self.settings.seed)

    @logged()
    def ask(self, question: str) -> Any:
        """An Answer to a question such as `P(b1 > 10)`; or a DataFrame for one such as `mu(tree=each)`."""
        asked = self.analysis.question(question)
        found = answer(self.model, self.result, asked, self.analysis.config.interval, self.settings.seed)
        if faults := answer_faults(dict(zip(asked.names(question), found))):
            raise InputError(faults[0])
        for note in table_notes((part.expr for part in asked.parts), self.model.plates.tables):
            if note not in self.notes:
                print(f"Note: {note}", file=sys.stderr)
        return answer_table(asked, found) if asked.columns else found[0]

    @logged()
    def predict(self, data: Data, average: Indices = (), new: Indices = ()) -> pd.DataFrame:
        """For each row of a DataFrame or a file: the outcomes and definitions that its columns allow.

        Each row is an average level of the indices in `average`, and an unseen level of those in `new`.
        """
        return self.prediction(data, average, new).table

    @logged()
    def predict_draws(self, data: Data, draws: int, average: Indices = (), new: Indices = ()) -> pd.DataFrame:
        """The same quantities by `draw` and `row`. Within a draw the rows belong together, and can be added up."""
        return self.prediction(data, average, new).draws(draws)

    def prediction(self, data: Data, average: Indices = (), new: Indices = ()) -> Prediction:
        self.require_model()
        return Prediction(self.analysis, self.result, data, self.settings.seed, average, new)

    @property
    def record(self) -> dict[str, Any]:
        """What `fit.json` holds."""
        analysis, result = self.analysis, self.result
        return {
            "format": netcdf.FORMAT,
            "title": analysis.title,
            "method": result.method,
            "reason": result.reason,
            "backend": result.backend,
            "trustworthy": self.trustworthy,
            "problems": self.problems,
            "notes": self.notes,
            "rows_used": analysis.rows_used,
            "log_evidence": self.log_evidence,
            "log_evidence_mcse": None if self.log_evidence is None else result.log_normaliser_error,
            "interval": asdict(analysis.config.interval),
            "questions": {label: asdict(found) for label, found in self.answers.items()},
            "hypotheses": self.hypotheses,
            "decisions": self.decisions,
            "diagnostics": result.diagnostics | {"chains": result.chains, "draws": result.size},
            "seed": self.settings.seed,
            "inference": asdict(self.settings),
            "versions": self.versions,
            "hashes": analysis.hashes,
            "wording": analysis.wording,
        }

    def save(self, folder: str | Path, pointwise: bool = True) -> None:
        """Writes `summary.csv`, `fit.json` and `posterior.nc`. The last alone is enough for `open_fit`.

        Without `pointwise`, it leaves out the per-row arrays that only ArviZ reads.
        """
        results_in(Path(folder), FIT, self.record, data_paths(self.analysis)).write(self.files(pointwise))

    def files(self, pointwise: bool = True) -> Contents:
        """All that `save` writes, by path within the folder."""
        groups = to_groups(self.model, self.result, SAVED_CELLS if pointwise else 0, self.settings.seed)
        tables = {table_files(self.analysis)[label]: csv_text(table) for label, table in self.tables.items()}
        return {**store.files(self.record, self.analysis, self.result, self.summary, self.context, groups), **tables}

    def require_model(self) -> None:
        self.analysis.require_model()

    def __repr__(self) -> str:
        status = "" if self.trustworthy else "\nNOT TO BE TRUSTED: " + " ".join(self.problems)
        answers = "".join(f"\n{label}: {found}" for label, found in self.answers.items())
        return f"{self.analysis.title} (fitted by {self.method}){status}\n{self.summary.iloc[:, :5]}{answers}"


@frozen(repr=False, eq=False, kw_only=True)
class DrawsOnly(Fit):
    """A saved fit whose model can no longer be stated as it was fitted. All that was saved is there."""

    saved: store.Saved

    @property
    def log_evidence(self) -> float | None:
        return self.saved.record["log_evidence"]

    @property
    def record(self) -> dict[str, Any]:
        return self.saved.record

    @property
    def data(self) -> list[pd.DataFrame]:
        """The cells that were saved, for each data file."""
        return [table.cells for table in self.saved.tables]

    @cached_property
    def posterior(self) -> "xr.DataTree":
        return netcdf.arviz_groups(self.saved.file)

    def ask(self, question: str) -> Any:
        try:
            return super().ask(question)
        except InputError as error:
            limit = Problem(_draws_only_note(self.analysis), f"They are of {listing(self.model.unknowns)}.")
            raise InputError([*error.problems, limit]) from None

    def save(self, folder: str | Path, pointwise: bool = True) -> None:
        """A folder that holds this fit is left as it is, since its tables of answers could not be written again."""
        paths = [Path(folder) / name for name in FIT_FILES]
        if not all(path.is_file() for path in paths) or paths[0].read_bytes() != self.saved.file:
            super().save(folder)

    def files(self, pointwise: bool = True) -> Contents:
        """`posterior.nc` is copied as it is, since nothing in it can be computed again."""
        return {"posterior.nc": self.saved.file, **store.plain_files(self.record, self.summary)}

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{_draws_only_note(self.analysis)}"


def _draws_only_note(analysis: Analysis) -> str:
    return f"This fit has its draws and results, but not its model: {analysis.obstacle}"


def table_files(analysis: Analysis) -> dict[str, str]:
    """Where each question with several answers is saved. A number tells apart two labels that come to one name."""
    names = {label: file_name(label) for label, question in analysis.questions.items() if question.columns}
    folded = [name.casefold() for name in names.values()]
    return {
        label: f"{ANSWERS_FOLDER}/{name}.csv"
        if folded.count(name.casefold()) == 1
        else f"{ANSWERS_FOLDER}/{name}.{n}.csv"
        for n, (label, name) in enumerate(names.items(), start=1)
    }


def fit_analysis(analysis: Analysis, settings: Inference) -> Fit:
    model, models = analysis.model, hypothesis_models(analysis)
    result = infer(model, settings)
    summary = summarise(model, result, analysis.config.interval)
    answers = answer_all(analysis, result, settings.seed)
    hypotheses, problems = bayes_factors(models, result, settings)
    problems = [*(result.problems or _recovered_problems(model, result, summary)), *problems]
    problems += [*too_few_added(model, result), *answer_faults(answers)]
    problems += unsettled_definitions(model, result.values, summary)
    decisions = decide(model, analysis.decisions, result, settings.seed)
    problems += decision_faults(decisions)
    notes = [*analysis.notes, *result.notes, *_heavy_tails(model, result, summary, answers)]
    if not problems and (lacking := [f"`{label}`" for label, h in hypotheses.items() if np.isnan(h["log_bf"])]):
        notes.append(
            f"There is no Bayes factor for {listing(lacking)}: an evidence is too imprecise. Try more `draws`."
        )
    return Fit(analysis, settings, result, summary, answers, hypotheses, decisions, problems, notes)


def open_fit(folder: Path, analysis: Analysis | None = None) -> Fit:
    """Given the `analysis` that it is a fit of, perhaps with a new title, the stored copy of that is not read."""
    saved = store.load(folder, analysis)
    record = saved.record
    answers = {label: Answer.from_record(found) for label, found in record["questions"].items()}
    rest = {key: record[key] for key in ("hypotheses", "decisions", "problems", "notes", "versions")}
    fields = saved.analysis, Inference(**record["inference"]), saved.result, saved.summary, answers
    if saved.analysis.obstacle:
        rest["notes"] = [_draws_only_note(saved.analysis), *rest["notes"]]
        return DrawsOnly(*fields, **rest, saved=saved)
    return Fit(*fields, **rest, saved_context=saved.context)


def _recovered_problems(model: Model, result: Posterior, summary: pd.DataFrame) -> list[str]:
    """A method checks the unknowns that it moves; those that were drawn afterwards are checked here."""
    rows = chain_rows(model, result, summary)
    problems = Mixing(*(rows[part].to_numpy() for part in ("r_hat", "ess_bulk", "ess_tail"))).problems(list(rows.index))
    if invalid := [
        name for name, values in result.values.items() if values.dtype.kind == "f" and np.isnan(values).any()
    ]:
        problems.append(
            f"The prior of {listing(invalid)} has invalid arguments at some draws. Keep them within their range."
        )
    return problems


def _heavy_tails(model: Model, result: Posterior, summary: pd.DataFrame, answers: dict[str, Answer]) -> list[str]:
    without_mean = summary.index[
        np.isnan(summary["mean"].to_numpy()) & ~np.isnan(summary["median"].to_numpy())
    ].tolist()
    without_mean += [label for label, found in answers.items() if np.isnan(found.mean) and not found.undefined]
    singles = [name for name, u in model.unknowns.items() if u.key.is_single and not (u.hidden or name in without_mean)]
    with np.errstate(all="ignore"):
        heavy = [name for name in singles if is_heavy_tailed(result.values[name][:, 0].astype(float))]
    heavy = [name for name in heavy if not model.reported[name].period]  # a circle has no tails
    notes = []
    if without_mean:
        names = listing(f"`{name}`" for name in dict.fromkeys(without_mean))
        notes.append(f"{MEDIAN_NOTE} {names}: with tails so heavy, no mean can be estimated.")
    if heavy:
        notes.append(
            f"The tails of {listing(heavy)} are so heavy that a mean and sd say little: report the median and interval."
        )
    return notes
