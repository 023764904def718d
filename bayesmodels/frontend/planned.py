"""An analysis whose outcomes are to be simulated. Its data may lack them, and may be made larger or smaller."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd

from bayesmodels.config.schema import Config
from bayesmodels.data.dataset import ROW, Scalings
from bayesmodels.data.patterns import VISIT
from bayesmodels.data.planned import Planned
from bayesmodels.data.sources import Data, read_further_tables, read_tables
from bayesmodels.data.tables import Table
from bayesmodels.data.wide import SHEET_ROW, entries_in, headers_like, indexes_of
from bayesmodels.errors import InputError, Problem, Where, listing
from bayesmodels.frontend.analysis import Analysis, resolve
from bayesmodels.frontend.declarations import mentioned
from bayesmodels.frontend.joint import TOTAL_NAMES
from bayesmodels.frontend.laws import LIMITS
from bayesmodels.frontend.multivariate import is_joint
from bayesmodels.frontend.resizing import Resizer, check_rows, check_visits_are_rows
from bayesmodels.language import syntax
from bayesmodels.language.text import number_text
from bayesmodels.model.expr import Scaled, columns_in, walk
from bayesmodels.model.model import Model

type Sizes = Mapping[str, float]
"""By name: an index's number of levels, or a constant's value."""


class Survey:
    """A config and its data, from which an analysis of any size can be made."""

    def __init__(self, config: Config, tables: list[Table], further: Mapping[str, Table], sizes: Sizes) -> None:
        """Every size that is asked for later has the same names as `sizes`."""
        if config.by:
            fix = "Remove `by`, or in Python pick one: analysis.for_level(label)."
            raise InputError("with `by`, this is many models.", fix)
        if config.augment:
            what = "with `augment`, the same design cannot be simulated: the data hold only the levels that were seen."
            raise InputError(what, "List every level in the data, and remove `augment`.")
        if config.readable and not any(statement.relation == "~" for statement in config.model):
            raise InputError("this model has no outcome to simulate.", "Add a line such as `y ~ Normal(mu, sigma)`.")
        _check_visits_are_known(config, tables, sizes)
        self._constants = _constants_among(sizes, config)
        self._counted = [name for name in sizes if name not in self._constants]
        self._resizer: Resizer | None = None
        if tables:
            self.analysis = _resolved(config, tables, further)
            self._resizer = Resizer(self.analysis.model, self._counted) if self._counted else None
        else:
            self.analysis = self._without_data(config, further, sizes)
        self._has_data = bool(tables)
        self.scalings = scalings_of(self.analysis.model)
        """They are kept at every size, so that a true slope means the same in all."""

    @staticmethod
    def read(config: Config, data: Data | Sequence[Data] | None, sizes: Sizes) -> "Survey":
        try:
            tables, further = _read_tables(config, data), read_further_tables(config)
        except InputError as error:
            raise InputError([*config.problems.found, *error.problems]) from None
        return Survey(config, tables, further, sizes)

    @property
    def renumbered(self) -> set[str]:
        """The indices whose labels no longer say which level of the data is meant."""
        if self._resizer:
            return self._resizer.renumbered
        return set(self._counted) - self.analysis.model.columns.clocks - {VISIT}

    @property
    def notes(self) -> list[str]:
        notes = self._resizer.notes if self._resizer else []
        if self._has_data and (absent := [f"`{name}`" for name in sorted(self.analysis.dataset.stand_ins)]):
            return [*notes, f"The data have no values of {listing(absent)}, so every row gets one."]
        return notes

    def at(self, sizes: Sizes, rng: np.random.Generator, keep_scaling: bool = True) -> Analysis:
        config, dataset = _with_constants(self.analysis.config, self._constants, sizes), self.analysis.dataset
        assert isinstance(dataset, Planned)
        counts, scalings = self._counts(sizes), self.scalings if keep_scaling else {}
        if self._resizer:
            dataset = dataset.with_rows(*self._resizer.rows(counts, rng), scalings)
        elif self._has_data:
            dataset = dataset.with_rows(np.arange(dataset.size), {}, scalings)
        else:
            outcomes = [name for name in dataset.names if name in dataset.stand_ins]  # in the model's order
            dataset = Planned([_crossed(counts)], config.columns, scalings=scalings).with_stand_ins(outcomes)
        for name in counts:  # read, so that simulated data have it even if the model does not
            dataset[name]
        return replace(self.analysis, config=config).with_data(dataset)

    def _counts(self, sizes: Sizes) -> dict[str, int]:
        for name in self._counted:
            if not (sizes[name] >= 1 and float(sizes[name]).is_integer()):
                raise InputError(f"`{name}` needs a whole number of levels, from 1, and not {sizes[name]:g}.")
        return {name: int(sizes[name]) for name in self._counted}

    def _without_data(self, config: Config, further: Mapping[str, Table], sizes: Sizes) -> Analysis:
        config.problems.raise_any()
        if not sizes:
            fix = "Say how many levels each index has, as in --size site=100 --size visit=3, or --size row=50."
            raise InputError("with no data, the size of the survey is not known.", fix, Where(config.file))
        if ROW in self._counted and len(self._counted) > 1:
            what = f"beside another size, `{ROW}` could be the rows in all, or those of each level."
            raise InputError(what, f"For the rows of each level, give a size to `{VISIT}`.")
        try:
            analysis = _resolved(config, [_crossed(self._counts(sizes))], further)
        except InputError as error:
            what = f"with no data, the only columns are those with a size: {listing(self._counted) or 'none'}."
            fix = "Give each index a size. For predictors, or for nested indices, give data: they need no outcomes."
            raise InputError([*error.problems, Problem(what, fix, Where(config.file))]) from None
        check_visits_are_rows(analysis.model, self._counted)
        _check_each_size_counts(analysis.model, self._counted)
        return analysis


def scalings_of(model: Model, of_outcomes: bool = False) -> Scalings:
    laws = [*(law for u in model.unknowns.values() for law in u.laws), *(o.law for o in model.outcomes.values())]
    nodes = (node for node in walk(*laws, *model.definitions.values()) if isinstance(node, Scaled))
    wanted = (node for node in nodes if of_outcomes or columns_in(node).isdisjoint(model.outcomes))
    return {node.text: model.evaluator().scaling(node) for node in wanted}


def _resolved(config: Config, tables: list[Table], further: Mapping[str, Table]) -> Analysis:
    dataset = Planned(tables, config.columns)
    return resolve(config, dataset.with_stand_ins(_outcomes(config, dataset)), further)


def _outcomes(config: Config, dataset: Planned) -> list[str]:
    """A statement that no other uses is an outcome's even without a column, unless a question asks for its value."""
    statements, asked = [*config.model, *config.priors], [*config.questions.values(), *config.decisions.values()]
    used = {name for statement in statements for name in mentioned(statement) - {statement.name}}
    nodes = (node for root in asked for node in syntax.walk(root))
    used |= {node.name for node in nodes if isinstance(node, syntax.Name | syntax.Index)}
    drawn = [statement for statement in config.model if statement.relation == "~" and len(statement.names) == 1]
    used |= mentioned(*asked) & {statement.name for statement in drawn if statement.index}
    used -= _totals(config)
    names = [s.name for s in drawn if s.name in dataset or s.name not in used]
    names += [name for statement in config.model if is_joint(statement) for name in statement.names]
    return list(dict.fromkeys([*names, *_marks(config)]))


def _totals(config: Config) -> set[str]:
    """The names in the total of a Multinomial, which can hold no unknown."""
    calls = [s.right for s in config.model if is_joint(s) and isinstance(s.right, syntax.Call)]
    names = mentioned(*(node for call in calls for key, node in call.keywords if key in TOTAL_NAMES))
    while more := mentioned(*(s for s in config.model if s.relation == "=" and s.name in names)) - names:
        names |= more
    return names


def _marks(config: Config) -> list[str]:
    """The columns that will mark the rows that a simulation censors."""
    declared = {name for statement in [*config.model, *config.priors, *config.constants] for name in statement.names}
    calls = (dict(node.keywords) for s in config.model for node in syntax.walk(s) if isinstance(node, syntax.Call))
    marks = (call.get(side) for call in calls for limit, side in LIMITS.items() if limit in call)
    return [mark.name for mark in map(_tested, marks) if isinstance(mark, syntax.Name) and mark.name not in declared]


def _tested(mark: syntax.Node | None) -> syntax.Node | None:
    """`alive` in `not alive`, and `fate` in `fate == "alive"`."""
    if isinstance(mark, syntax.Unary):
        return _tested(mark.operand)
    return _tested(mark.left) if isinstance(mark, syntax.Binary) else mark


def _read_tables(config: Config, data: Data | Sequence[Data] | None) -> list[Table]:
    """A wide sheet may have no columns for its outcomes."""
    try:
        return read_tables(config, data)
    except InputError:
        outcomes = {s.name: config.wide[s.name] for s in config.model if s.name in config.wide}
        if not outcomes:
            raise
        others = {name: sources for name, sources in config.wide.items() if name not in outcomes}
        tables = read_tables(replace(config, wide=others), data)
        if any(entries_in(table, outcomes) for table in tables):
            raise
    if SHEET_ROW not in (visits := tables[-1]).cells:
        return tables
    headers = {name: headers_like(sources, visits) for name, sources in outcomes.items()}
    return [*tables[:-1], replace(visits, stacked=visits.stacked | headers)]


def _check_visits_are_known(config: Config, tables: list[Table], sizes: Sizes) -> None:
    """A sheet with none of the columns of `wide` would pass for one with a single visit."""
    known = {*sizes, *(name for table in tables for name in table.cells)}
    if lacking := [index for index in indexes_of(config.wide) if index not in known]:
        what = (
            f"the data have none of the columns under `wide`, so the number of levels of `{lacking[0]}` is not known."
        )
        fix = f"Give the sheet a blank column for each. A design also takes a size, as in --vary {lacking[0]}=3."
        raise InputError(what, fix, Where(config.file))


def _check_each_size_counts(model: Model, names: Sequence[str]) -> None:
    """An outcome with indices has one value for each of their levels, however many rows repeat it."""
    outcomes = model.outcomes.values()
    for name in names:
        if all(outcome.indices and name not in outcome.indices for outcome in outcomes):
            raise InputError(f"no outcome has a value for each {name}, so more would change nothing.")


def _crossed(counts: Mapping[str, int]) -> Table:
    """A row for each combination of levels."""
    check_rows(size := math.prod(counts.values()))
    codes = np.unravel_index(np.arange(size), list(counts.values()) or 1)
    columns = {name: own + 1.0 for name, own in zip(counts, codes) if name != ROW}
    return Table("the design", pd.DataFrame(columns or {ROW: np.arange(1.0, size + 1)}, pd.RangeIndex(1, size + 1)))


def _constants_among(sizes: Sizes, config: Config) -> set[str]:
    constants = {statement.name for statement in config.constants} & sizes.keys()
    others = {name for statement in [*config.model, *config.priors] for name in statement.names}
    for name in sizes:
        if not (isinstance(sizes[name], Real) and math.isfinite(sizes[name])):
            raise InputError(f"`{name}` must be one finite number.")
        if name in others or name in constants & config.lists:
            fix = "A size belongs to an index, or to a constant that is one number. For a true value, use --set."
            raise InputError(f"`{name}` is no part of the survey's size.", fix)
    if unused := sorted(constants - mentioned(*config.model, *config.priors, *config.constants)):
        raise InputError(f"the model does not use the constant `{unused[0]}`, so its value changes nothing.")
    return constants


def _with_constants(config: Config, names: set[str], sizes: Sizes) -> Config:
    numbers = {name: syntax.Number(float(sizes[name]), number_text(sizes[name])) for name in names}
    return replace(config, constants=[replace(s, right=numbers.get(s.name, s.right)) for s in config.constants])
