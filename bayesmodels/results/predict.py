"""Predictions for new rows, with the fitted data's scaling and levels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral

import numpy as np
import pandas as pd

from bayesmodels.catalog.bounded import VonMises
from bayesmodels.catalog.choices import Categorical
from bayesmodels.catalog.composite import Multinomial
from bayesmodels.data.new_data import read_new_data
from bayesmodels.data.sources import Data
from bayesmodels.data.types import Kind
from bayesmodels.errors import InputError, Where, listing, suggest
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.frontend.comparisons import near_miss
from bayesmodels.frontend.new_groups import new_label_notes
from bayesmodels.frontend.new_rows import LackingColumns, OutOfReach
from bayesmodels.frontend.other_groups import ForOtherGroups
from bayesmodels.frontend.reach import check_reach
from bayesmodels.frontend.table_checks import check_predictors_finite
from bayesmodels.inference.posterior import Posterior
from bayesmodels.model.columns import Columns, Use
from bayesmodels.model.directions import TURN, period_of
from bayesmodels.model.expr import Const, Expected, Expr, Law, Named, Replicate, Type, walk
from bayesmodels.model.model import Model, varies
from bayesmodels.model.plate_keys import table_of
from bayesmodels.model.plates import Plate
from bayesmodels.model.variables import Outcome, Quantity
from bayesmodels.records import frozen
from bayesmodels.results.draws import Draws, count_of, evaluate_together, gathered, plate_blocks, thinned
from bayesmodels.results.summary import ESTIMATES, of_draws
from bayesmodels.system.parallel import parallel_map

MOST_DRAWS = 4000
FEW_ROWS = 100
"""Up to this many rows get every draw."""
MAX_KEPT = 50_000_000
"""Draws times rows times quantities."""
PARTS = ("mean", "sd", "lower", "upper", "median")
NEW_DATA = "the new data"

type Indices = str | Sequence[str]


@frozen()
class Subject:
    """Something that is predicted at each row."""

    name: str
    """The outcome or definition that it comes of."""
    expr: Expr
    period: float | None = None
    is_needed: bool = True
    """If not, a row in which it has no value is left blank."""


class Prediction:
    """The outcomes and definitions that a table's columns allow. Bad input is refused before anything is computed."""

    def __init__(
        self, analysis: Analysis, posterior: Posterior, data: Data, seed: int, average: Indices = (), new: Indices = ()
    ) -> None:
        model = analysis.model
        if not model.outcomes:
            raise InputError("this model has no outcome to predict.", "Ask about its unknowns with a question instead.")
        self._average, self._new = _indices(average, model), _indices(new, model)
        if both := sorted(self._average & self._new):
            raise InputError(f"`{both[0]}` cannot be both average and new.", "Choose one.")
        read = read_new_data(data, analysis.dataset, analysis.config.wide, model.outcomes)
        self._frame = data if isinstance(data, pd.DataFrame) and not read.is_lengthened else None
        self._read, self._interval, self._seed = read, analysis.config.interval, seed
        self._values = posterior.values or {"": np.zeros((MOST_DRAWS, 0))}
        self.columns = model.columns.alike(read.table)
        if analysis.level:
            _check_level(self.columns, *analysis.level)
        self.model = replace(model, plates=model.plates.with_table(NEW_DATA, self.columns))
        self.plate = self.model.plates[table_of(NEW_DATA)]
        self.notes = list(read.notes)
        self._reached: set[str] = set()
        self.subjects = self._subjects()
        """Under the start of their columns' titles."""
        self.notes += new_label_notes((own.expr for own in self.subjects.values()), self.columns, NEW_DATA)
        # Other columns under these titles are an earlier prediction's, and give way.
        titles = {f"{title}_{part}" for title in self.subjects for part in PARTS}
        given = set(data if isinstance(data, pd.DataFrame) else read.table.cells)
        taken = titles & given & analysis.dataset.columns_read()
        self._renamed = {name: f"{name}_given" for name in sorted(taken)}
        self.notes += [
            f"`{name}` is the title of a prediction, so the column of that name is written as `{title}`."
            for name, title in self._renamed.items()
        ]
        if idle := sorted((self._average | self._new) - self._reached):
            fix = "\n".join([*self.notes, "Leave that option out."])
            raise InputError(f"nothing that these data allow has an effect of `{idle[0]}`.", fix)
        if read.numbered_sites and "site" in self._reached - self._average - self._new:
            self.notes.append("The sheet has no column `site`, so each of its rows is a new site.")

    def _subjects(self) -> dict[str, Subject]:
        subjects: dict[str, Subject] = {}
        left_out: dict[str, InputError] = {}
        for name, outcome in self.model.outcomes.items():
            try:
                if outcome.law.family is Multinomial:  # its shares need no total
                    subjects[f"{name}_share"] = Subject(name, self._placed(_share(outcome.law.uncensored)))
                subjects |= _of_outcome(outcome, self._placed(outcome.law.uncensored))
            except OutOfReach as error:
                left_out[name] = error
        # Beside the outcomes the definitions are extras, and their mistakes stop nothing.
        is_needed = bool(left_out)
        for name, definition in self._definitions():
            try:
                if name in subjects:
                    raise OutOfReach(f"its name is taken by a prediction of `{subjects[name].name}`.")
                period = period_of(definition, self.model.outcomes.values())
                subjects[name] = Subject(name, self._placed(definition), period, is_needed)
            except InputError as error:
                if is_needed and not isinstance(error, OutOfReach):
                    raise
                left_out[name] = error
        if not subjects:
            raise next(iter(left_out.values()))
        self.notes += [f"`{name}` is left out: {_reason(error)}" for name, error in left_out.items()]
        return subjects

    def _definitions(self) -> Iterator[tuple[str, Named]]:
        """The user's own that are uncertain, and that can differ from row to row."""
        for name, definition in self.model.definitions.items():
            if definition.unknowns and definition.type in (Type.NUMBER, Type.CONDITION) and "@" not in name:
                if any(self.columns.has(use) or varies(self.model.plates, use) for use in definition.uses):
                    yield name, definition

    def _placed(self, expr: Expr) -> Expr:
        new = self._new | {"site"} if self._read.numbered_sites else self._new
        rewriting = ForOtherGroups(self.model, self.columns, self._average, new)
        placed = rewriting.placed(expr)
        with np.errstate(all="ignore"):
            check_reach(placed, self.model.evaluator(self.plate))
            check_predictors_finite(placed, self.model.evaluator(self.plate))
        for node in walk(placed, inline_only=True):
            if doubt := near_miss(node, lambda name: self.plate.values(Use(name))):
                raise InputError(*doubt, Where(self._read.table.name))
        self._reached |= rewriting.reached
        return placed

    @cached_property
    def table(self) -> pd.DataFrame:
        """The new rows, and the estimates of each subject."""
        values = thinned(self._values, MOST_DRAWS) if self.plate.size > FEW_ROWS else self._values
        with np.errstate(all="ignore"):
            blocks = parallel_map(
                lambda block: self._estimates(values, *block), plate_blocks(self.plate, count_of(values)), "Predicting"
            )
        columns = {title: np.concatenate([found[title] for found in blocks]) for title in blocks[0]}
        given = self._given().rename(columns=self._renamed).drop(columns=list(columns), errors="ignore")
        table = pd.concat([given, pd.DataFrame(columns, given.index)], axis=1)
        table.attrs["notes"] = self.notes
        return table

    def _given(self) -> pd.DataFrame:
        if self._frame is not None:
            return self._frame
        # Numbers with decimal commas must be written back with points, like the predictions beside them.
        cells, dataset = self._read.table.cells, self.columns.dataset
        numbers = (name for name in cells if name in dataset.columns_read() and dataset[name].kind is Kind.NUMBER)
        with_commas = [name for name in numbers if cells[name].astype(str).str.contains(",").any()]
        return cells.assign(**{name: self.columns.values(Use(name)) for name in with_commas}).reset_index(drop=True)

    def _estimates(self, values: Draws, place: slice, plate: Plate) -> dict[str, np.ndarray]:
        drawn, estimates = self._drawn(values, plate, self._seed + place.start), dict[str, np.ndarray]()
        plate.computed.clear()  # a GP's neighbours and their weights, which would add up over a large table
        for title, draws in drawn.items():
            if self.subjects[title].is_needed and len(bad := np.flatnonzero(np.isnan(draws).any(axis=0))):
                table = self._read.table
                what = f"`{title}` cannot be predicted in {table.rows(place.start + bad)}: it has no value there."
                fix = "Look for a log of 0, a divergent integral, or a probability or a scale that leaves its range."
                raise InputError(what, fix, Where(table.name))
            # An expectation is often a definition too, and sorting the draws is most of the work.
            twin = next((other for other in estimates if _are_equal(drawn[other], draws)), None)
            estimates[title] = estimates[twin].copy() if twin else of_draws(draws, self._interval)
            estimates[title][np.isnan(draws).any(axis=0)] = np.nan
        for name in self.model.outcomes.keys() & estimates.keys():  # no expectation, so no mean or sd
            estimates[name][~np.isfinite(estimates[f"{name}_expected"][:, ESTIMATES.index("upper")]), :2] = np.nan
        return {f"{title}_{part}": e[:, ESTIMATES.index(part)] for title, e in estimates.items() for part in PARTS}

    def _drawn(self, values: Draws, plate: Plate, seed: int) -> dict[str, np.ndarray]:
        quantities = [Quantity(subject.expr, plate) for subject in self.subjects.values()]
        together = np.hsplit(evaluate_together(self.model, values, quantities, seed), len(quantities))
        return {title: gathered(draws, own.period) for (title, own), draws in zip(self.subjects.items(), together)}

    def draws(self, count: int) -> pd.DataFrame:
        """A column for each subject. All rows are drawn at once, so that they share their unseen groups."""
        size, fitted = self.plate.size, count_of(self._values)
        if not (isinstance(count, Integral) and 1 <= count <= fitted):
            raise InputError(f"this fit can give from 1 to {fitted:,} draws, and not {count}.")
        if (numbers := count * size * len(self.subjects)) > MAX_KEPT:
            what = f"draws times rows times quantities comes to {numbers:,}, and the limit is {MAX_KEPT:,}."
            raise InputError(what, "Keep fewer draws. For a total, ask a question with `over=`, which uses them all.")
        picks = np.arange(count) * fitted // count
        drawn = self._drawn({name: array[picks] for name, array in self._values.items()}, self.plate, self._seed)
        index = pd.MultiIndex.from_product([range(1, count + 1), range(1, size + 1)], names=["draw", "row"])
        return pd.DataFrame({title: draws.ravel() for title, draws in drawn.items()}, index, copy=False)


def _check_level(table: Columns, name: str, label: str) -> None:
    """The fit of one level of `by` knows nothing of another's rows."""
    if name in table.dataset.names:
        column = table.dataset.peek(name)
        codes = column.labels.codes
        if len(others := np.flatnonzero((codes >= 0) & (codes != column.find_label(label)))):
            fix = "Predict each level's rows from its own fit, or remove the column."
            raise column.error(f"is not `{label}`, the only level that this is a fit of", others, fix)


def _indices(names: Indices, model: Model) -> set[str]:
    keys = [unknown.key for unknown in model.unknowns.values()] + [own.key for own in model.functions.values()]
    known = list(dict.fromkeys(index for key in keys for index in key.indices))
    for name in (given := [names] if isinstance(names, str) else names):
        if name not in known:
            raise InputError(f"no unknown of this model is indexed by `{name}`.", suggest(name, known, "indices"))
    return set(given)


def _of_outcome(outcome: Outcome, law: Expr) -> dict[str, Subject]:
    """A new observation, its expectation, and the chance of each class."""
    assert isinstance(law, Law)
    name, period = outcome.name, TURN if law.family is VonMises else None
    chances = {f"{name}_p_{label}": Subject(name, Expected(law, k)) for k, label in enumerate(outcome.classes, 1)}
    if outcome.classes and law.family is Categorical:  # words in no order have no mean
        return chances
    expected = Subject(name, Expected(law), period, is_needed=False)
    return {name: Subject(name, Replicate(name, law), period), f"{name}_expected": expected} | chances


def _share(law: Law) -> Expr:
    return Expected(replace(law, arguments={**law.arguments, "n": Const(1)}))


def _reason(error: InputError) -> str:
    if isinstance(error, LackingColumns):
        return f"the new data lack {listing(f'`{name}`' for name in error.lacking)}."
    return error.problems[0].what


def _are_equal(draws: np.ndarray, others: np.ndarray) -> bool:
    return np.array_equal(draws[0], others[0]) and np.array_equal(draws, others)
