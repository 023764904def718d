"""Simulates and fits surveys of several sizes, and tabulates how well each would do."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from bayesmodels.config.schema import Config, Inference
from bayesmodels.errors import InputError, listing
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.frontend.planned import Sizes, Survey, scalings_of
from bayesmodels.records import frozen
from bayesmodels.results.design.estimates import OF_A_REPLICATE, Row, estimates, followed, of_either_sign
from bayesmodels.results.design.scales import check_scales
from bayesmodels.results.design.truth import Truth
from bayesmodels.results.design.verdict import sizes_text, typical, verdict
from bayesmodels.results.fit import Fit
from bayesmodels.results.folder import Named, data_paths
from bayesmodels.results.simulation.refits import MOST_FAILED, Source, fit_replicates
from bayesmodels.results.simulation.stopping import stopped_outcomes
from bayesmodels.system.files import csv_text, json_text

MAX_DESIGNS = 100
FIGURES = ["width", "error", "coverage", "power"]
_TAKEN = {"quantity", "replicate", "failed", "problem", *FIGURES, *OF_A_REPLICATE}
FILES = ("design.csv", "design-replicates.csv", "design.json", "design.png")

type Vary = Mapping[str, float | Iterable[float]]


@frozen(repr=False)
class Design:
    table: pd.DataFrame
    """The varied sizes, then `quantity` and the `FIGURES`."""
    replicates: pd.DataFrame
    """The same for each data set, with `problem` in place of its estimates if it has no trusted fit."""
    failed: pd.DataFrame
    """The varied sizes, then how many data sets `failed`, and the first one's `problem`."""
    sentences: dict[str, str]
    """By quantity."""
    config: Config
    inputs: list[Path]
    notes: list[str]
    problems: list[str]

    @property
    def trustworthy(self) -> bool:
        return not self.problems

    @property
    def varied(self) -> list[str]:
        return list(self.failed.columns[:-2])

    def files(self) -> dict[str, str]:
        record = {"trustworthy": self.trustworthy, "problems": self.problems, "notes": self.notes}
        rest = {
            "sentences": self.sentences,
            "interval": str(self.config.interval),
            "failed": self.failed.to_dict("records"),
        }
        return dict(zip(FILES, [csv_text(self.table), csv_text(self.replicates), json_text(record | rest)]))

    def __repr__(self) -> str:
        return "\n".join([repr(self.table), *self.sentences.values(), *self.notes, *self.problems])


def design_files(folder: Path, inputs: Sequence[Path] = ()) -> Named:
    """Checked to be ours to write."""
    output = Named(folder, "design", inputs)
    output.check(FILES)
    return output


def crossed(vary: Vary) -> list[dict[str, float]]:
    """Every combination of the sizes, the smallest first."""
    values = {name: _numbers(name, given) for name, given in vary.items()}
    if not values:
        raise InputError("nothing is varied.", "Give the sizes to compare, as in --vary site=50,100.")
    if (count := math.prod(map(len, values.values()))) > MAX_DESIGNS:
        raise InputError(f"this makes {count:,} designs, and the limit is {MAX_DESIGNS}.", "Give fewer sizes.")
    return [dict(zip(values, chosen)) for chosen in product(*values.values())]


def _numbers(name: str, given: float | Iterable[float]) -> list[float]:
    listed = np.array(list(given) if isinstance(given, Iterable) else [given])
    if listed.dtype.kind not in "iuf" or listed.ndim > 1 or not 0 < len(listed) == len(set(listed)):
        raise InputError(f"`{name}` needs a list of different numbers.")
    return [int(number) if number % 1 == 0 else number for number in sorted(listed.tolist())]


def design(
    survey: Survey,
    designs: Sequence[Sizes],
    given: Mapping[str, float],
    pilot: Fit | None,
    settings: Inference,
    replicates: int,
) -> Design:
    analysis, config = survey.analysis, survey.analysis.config
    if stopped := stopped_outcomes(analysis.model):
        what = (
            f"in these data `{stopped[0]}` decided how often a site was visited, and `design` plans only fixed visits."
        )
        raise InputError(
            what, "Give data with a row for each planned visit, or none. The pilot can stay under --truth."
        )
    truth = Truth.of(analysis.model, given, pilot, survey.renumbered)
    if pilot:
        pilot.require_model()
        scalings = scalings_of(pilot.model)  # its slopes are for its own means and sds
        if not truth.pilot and scalings.keys().isdisjoint(survey.scalings):
            what = "the pilot would settle nothing: each unknown has a value already, or is drawn afresh."
            raise InputError(what, "Leave out --truth, or leave an unknown to it.")
        check_scales(pilot.analysis, analysis, set(truth.pilot))
        survey.scalings = {**survey.scalings, **scalings}
    if not (quantities := followed(analysis, survey.renumbered)):
        raise InputError("this model has nothing that all the designs estimate.", "Add a question, such as sum(z).")
    sources = [Source(partial(survey.at, sizes), truth.simulate) for sizes in designs]
    # A longer survey has answers for steps that this analysis lacks.
    largest = survey.at(designs[-1], np.random.default_rng(settings.seed))
    further = {name: own for name, own in followed(largest, survey.renumbered).items() if name not in quantities}
    signed = of_either_sign(analysis.model, quantities) | (of_either_sign(largest.model, further) if further else set())
    summarise = partial(estimates, survey.renumbered, signed)
    results = fit_replicates(sources, replicates, settings, summarise)

    names = [f"{name}_size" if name in _TAKEN else name for name in designs[0]]
    tables = [_replicates(names, sizes, own, quantities) for sizes, own in zip(designs, results)]
    each = pd.concat(tables, ignore_index=True)
    groups = each.groupby([*names, "quantity"], sort=False)
    table = pd.DataFrame([(*key, *_figures(rows)) for key, rows in groups], columns=[*names, "quantity", *FIGURES])
    by_quantity = each.groupby("quantity", sort=False)
    sentences = {str(name): verdict(str(name), rows, names, config.interval) for name, rows in by_quantity}

    reasons = [[result for result in own if isinstance(result, str)] for own in results]
    failures = [(*sizes.values(), len(own), own[0] if own else "") for sizes, own in zip(designs, reasons)]
    failed = pd.DataFrame(failures, columns=[*names, "failed", "problem"])
    notes, problems = _about_failures(designs, reasons, replicates)
    if pilot and not pilot.trustworthy:
        problems.append(f"The pilot's fit is not to be trusted: {pilot.problems[0]}")
    notes = [*survey.notes, *truth.notes(analysis.model), *_left_out(analysis, {*quantities, *further}), *notes]
    return Design(table, each, failed, sentences, config, data_paths(analysis), notes, problems)


def _left_out(analysis: Analysis, names: Set[str]) -> list[str]:
    labels = [f"`{label}`" for label, asked in analysis.questions.items() if names.isdisjoint(asked.names(label))]
    if not labels:
        return []
    return [f"A design follows no new observation, sampled level or long table, so it leaves out {listing(labels)}."]


def _replicates(
    names: list[str], sizes: Sizes, results: list[list[Row] | str], expected: Iterable[str]
) -> pd.DataFrame:
    """A data set with no trusted fit has a row for each quantity too."""
    labels = dict.fromkeys(row[0] for result in results if not isinstance(result, str) for row in result)
    blanks = [(label, *[np.nan] * len(OF_A_REPLICATE)) for label in labels or expected]
    rows = [
        (*sizes.values(), number, *row, result if isinstance(result, str) else "")
        for number, result in enumerate(results, 1)
        for row in (blanks if isinstance(result, str) else result)
    ]
    return pd.DataFrame(rows, columns=[*names, "replicate", "quantity", *OF_A_REPLICATE, "problem"])


def _figures(rows: pd.DataFrame) -> tuple[float, float, float, float]:
    """A data set with no trusted fit counts against the width and the power, so that it never flatters a design."""
    trusted = rows[(rows["problem"] == "") & rows["truth"].notna()]
    error = np.sqrt(np.square(trusted["median"] - trusted["truth"]).mean())
    coverage = trusted["truth"].between(trusted["lower"], trusted["upper"]).mean()
    power = rows["is_detected"].sum(min_count=1) / len(rows)
    if np.isnan(power) and (trusted["truth"] == 0).all():  # on its bound, as for no effect, which no draw reaches
        coverage = np.nan
    return typical(rows)[0], error, coverage, power


def _about_failures(designs: Sequence[Sizes], reasons: list[list[str]], replicates: int) -> tuple[list[str], list[str]]:
    """Notes, and problems."""
    counts = [f"{len(own)} of {replicates} at {sizes_text(sizes)}" for sizes, own in zip(designs, reasons) if own]
    if not counts:
        return [], []
    worst = max(reasons, key=len)
    text = (
        f"Some data sets gave no trusted fit: {'; '.join(counts)}. They count as the widest intervals and as detecting "
        f"nothing, and `error` and `coverage` are those of the others. One of them: {worst[0]}"
    )
    return ([], [text]) if len(worst) > MOST_FAILED * replicates else ([text], [])
