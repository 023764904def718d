"""The rows of a survey that is like the data's, with more or fewer sites, steps or visits."""

from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum

import numpy as np
import pandas as pd

from bayesmodels.catalog.counts import Binomial
from bayesmodels.catalog.processes import GP
from bayesmodels.data.dataset import ROW, is_constant_within
from bayesmodels.data.patterns import VISIT
from bayesmodels.data.planned import Planned
from bayesmodels.data.types import Kind
from bayesmodels.errors import InputError, listing, suggest
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Column, columns_in, walk
from bayesmodels.model.model import Model
from bayesmodels.model.processes import Function

MAX_ROWS = 2_000_000
MOST_DOSES = 8
"""A predictor with so few values is taken for a treatment."""


class Role(IntEnum):
    """What a column is to the survey, in the order in which sizes are changed."""

    STEPS = 0
    """The first are kept, and further ones count on."""
    GROUPS = 1
    """They are sampled, each with all its rows."""
    REPEATS = 2
    """They are sampled within each group."""


class Resizer:
    """Refuses a column of which it is not evident what more or fewer would mean."""

    def __init__(self, model: Model, names: Sequence[str]) -> None:
        dataset = model.columns.dataset
        assert isinstance(dataset, Planned)
        self.model, self.dataset = model, dataset
        laws = [*(law for u in model.unknowns.values() for law in u.laws), *(o.law for o in model.outcomes.values())]
        conditions = (outcome.condition for outcome in model.outcomes.values() if outcome.condition)
        nodes = (node for node in walk(*laws, *conditions) if isinstance(node, Column))
        self.uses = {Use(node.name, node.way) for node in nodes if node.name in dataset.names}
        keys = [*(u.key for u in model.unknowns.values()), *(process.key for process in model.processes.values())]
        self.plates = [own for key in keys if (own := self._in_data(key.indices))]
        self.indices = list(dict.fromkeys(index for plate in self.plates for index in plate))
        for name in names:
            self._check_name(name)
        tracked = self._in_data([*self.indices, *sorted(dataset.keys), *names, "site"])
        self.codes = pd.DataFrame({name: dataset[name].labels.codes for name in tracked}, pd.RangeIndex(dataset.size))
        """For the indices and keys, the label of each joined row. Its index is that row."""
        if ROW in names and ROW not in tracked:
            self.codes[ROW] = self.codes.index
        self.roles = {name: self._role(name, names) for name in names}
        self.units = {name: self._unit(name, names) for name in names if self.roles[name] is Role.REPEATS}
        """For repeats, the columns that tell apart the groups that have them."""
        self.nested = {name: self._nested_in(name) for name in names}
        self._check_processes(names)
        if self.units:
            self.codes = self.codes[self._is_visited()]

    @property
    def renumbered(self) -> set[str]:
        groups = {name for name, role in self.roles.items() if role is Role.GROUPS}
        return groups.union(*self.nested.values())

    @property
    def notes(self) -> list[str]:
        """What each size was taken to mean."""
        meanings = {
            Role.STEPS: "counts steps from the first. Further ones have the rows of the earlier ones",
            Role.GROUPS: "counts levels in all. They are sampled from the data's, each with its rows",
            Role.REPEATS: "counts repeats{}. They are sampled from the data's, with their predictors",
        }
        units = {name: [own for own in unit if own in self.dataset.names] for name, unit in self.units.items()}
        within = {name: f" within each {' and '.join(unit)}" for name, unit in units.items() if unit}
        return [f"`{name}` {meanings[role].format(within.get(name, ''))}." for name, role in self.roles.items()]

    def rows(self, counts: Mapping[str, int], rng: np.random.Generator) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """For each new row: the data's row that it is like, and the labels that are new."""
        rows = self.codes
        for name in sorted(counts, key=lambda name: (self.roles[name], self._count(name))):
            check_rows(counts[name])
            rows = rows[rows[name] >= 0]
            if self.roles[name] is Role.GROUPS:
                rows = self._sampled(rows, name, counts[name], rng)
            elif self.roles[name] is Role.STEPS:
                rows = self._counted_on(rows, name, counts[name])
            else:
                rows = self._spread(rows, name, counts[name], rng)
        for name in counts:
            if self.roles[name] is Role.GROUPS and rows[name].nunique() < counts[name]:
                asked = listing(f"{name}={count}" for name, count in counts.items())
                raise InputError(f"with {asked}, some `{name}` would have no rows.", "Nested indices count in all.")
        changed = [name for name in rows if name in {*counts, *self.renumbered}]
        numbered = {name: np.where(rows[name] < 0, np.nan, rows[name] + self._first(name)) for name in changed}
        if ROW not in self.dataset.names:
            numbered.pop(ROW, None)
        return rows.index.to_numpy(), numbered

    def _sampled(self, rows: pd.DataFrame, name: str, count: int, rng: np.random.Generator) -> pd.DataFrame:
        """Evenly: every level once before any twice, and each region or treatment in its share."""
        _, first, level = np.unique(rows[name], return_index=True, return_inverse=True)
        factors = sorted(use.column for use in self.uses if self._is_factor(use) and use.column not in rows)
        classes = [
            *(rows[other].to_numpy() for other in rows if other != name),
            *(self.dataset[other].labels.codes[rows.index] for other in factors),
        ]
        strata = [own[first] for own in classes if is_constant_within(own, level)]
        strata = [own for own in strata if len(set(own)) < len(first)]
        order = np.lexsort([rng.random(len(first)), _balancing_order(strata, len(first))])
        picks = order[((np.arange(count) + rng.random()) * len(first) / count).astype(int)]
        if (times := np.bincount(picks, minlength=len(first))).max() > 1:
            self._check_can_be_copied(name, count)
        rows = self._copied(rows, name, times[level], (np.cumsum(times) - times)[level], 1)
        return rows.sort_values(name, kind="stable")

    def _counted_on(self, rows: pd.DataFrame, name: str, count: int) -> pd.DataFrame:
        step = self.dataset[name].numbers[rows.index].astype(int) - self._first(name)
        if count > (span := int(step.max()) + max(int(np.gcd.reduce(step)), 1)):  # every fifth year stays so
            self._check_can_go_on(name)
        times = np.maximum(np.ceil((count - step) / span), 0).astype(int)
        return self._copied(rows, name, times, step, span).sort_values(name, kind="stable")

    def _spread(self, rows: pd.DataFrame, name: str, count: int, rng: np.random.Generator) -> pd.DataFrame:
        """Evenly through each group's own. Its first few alone might all be early in the season, or all untreated."""
        group = _groups(rows, self.units[name])
        within = pd.Series(self._by_treatment(rows, name, group)).groupby(group)
        place, own_count = within.rank("dense").to_numpy(int) - 1, within.transform("nunique").to_numpy()
        # Where files are joined on the visit, groups may share it, and so all must keep the same ones.
        offset = rng.random() if name in self.dataset.keys else rng.random(group.max() + 1)[group]
        start, stop = (np.ceil(edge * count / own_count - offset).astype(int) for edge in (place, place + 1))
        return self._copied(rows, name, stop - start, start, 1).sort_values([*self.units[name], name], kind="stable")

    def _by_treatment(self, rows: pd.DataFrame, name: str, group: np.ndarray) -> np.ndarray:
        """An order of the repeats. Of day, night, day and night, every second one would leave a site only its days."""
        order = rows[name].to_numpy()
        # Where files are joined on the visit, its place must be the same in every group.
        repeats = order if name in self.dataset.keys else group * (order.max() + 1) + order
        factors = sorted(use.column for use in self.uses if self._is_factor(use) and use.column not in rows)
        classes = (self.dataset[own].labels.codes[rows.index] for own in factors)
        treatments = [own for own in classes if is_constant_within(own, repeats) and not is_constant_within(own, group)]
        return _balancing_order(treatments, len(rows)) * (order.max() + 1) + order

    def _copied(self, rows: pd.DataFrame, name: str, times: np.ndarray, start: np.ndarray, step: int) -> pd.DataFrame:
        """Each row so many `times`, as the levels `start`, `start + step` and so on. What is nested is copied too."""
        check_rows(int(times.sum()))
        own = np.repeat(np.arange(len(rows)), times)
        copy, rows = np.arange(len(own)) - (np.cumsum(times) - times)[own], rows.iloc[own]
        changed = {name: start[own] + step * copy}
        for other in self.nested[name]:
            codes = rows[other].to_numpy()
            changed[other] = np.full(len(own), -1)
            changed[other][codes >= 0] = np.unique((copy * (codes.max() + 1) + codes)[codes >= 0], return_inverse=True)[
                1
            ]
        return rows.assign(**changed)

    def _in_data(self, names: Collection[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if name in self.dataset.names or name in self.dataset.keys]

    def _count(self, name: str) -> int:
        return int(self.codes[name].max()) + 1

    def _first(self, name: str) -> int:
        return int(np.nanmin(self.dataset[name].numbers)) if self.roles.get(name) is Role.STEPS else 1

    def _lies_within(self, name: str, others: Sequence[str]) -> bool:
        """Whether each of its levels belongs to one combination of the others."""
        return is_constant_within(_groups(self.codes, others), self.codes[name].to_numpy())

    def _crosses(self, name: str, other: str) -> bool:
        return not (self._lies_within(name, [other]) or self._lies_within(other, [name]))

    def _is_factor(self, use: Use) -> bool:
        column = self.dataset[use.column]
        if use.way is As.LEVEL or column.kind in (Kind.LABEL, Kind.CONDITION):
            return True
        return len(np.unique(column.numbers)) <= MOST_DOSES and use.column not in self.model.outcomes

    def _check_name(self, name: str) -> None:
        columns = self.model.columns
        if columns.index_of(name) in columns.shared:
            what = f"the rows pair the levels of `{columns.index_of(name)}`, and it is not known how others would meet."
            raise InputError(what, f"Vary `{ROW}`, or give each design its own data.")
        if name not in (*self.dataset.names, ROW, VISIT):
            raise InputError(f"`{name}` is no column and no constant.", suggest(name, self.dataset.names, "columns"))
        if name == ROW and name not in self.dataset.names and self.indices:
            what = f"more rows could be more levels of `{self.indices[0]}`, or more rows for each."
            raise InputError(what, f"Give a size to `{self.indices[0]}`, or to `{VISIT}`.")

    def _role(self, name: str, names: Sequence[str]) -> Role:
        is_read = any(use.column == name for use in self.uses)
        if name in self.model.columns.clocks or Use(name) in self.uses or (name == VISIT and is_read):
            self._check_steps(name)
            return Role.STEPS
        if name == VISIT:
            return Role.REPEATS
        others = [other for other in self.codes if other not in (name, VISIT) and other in (*self.indices, *names)]
        larger = [other for other in others if self._count(other) > self._count(name) and self._crosses(name, other)]
        if name not in self.indices:
            if is_read:
                raise _is_a_predictor(name)
            return Role.REPEATS if larger else Role.GROUPS
        for other in larger:
            is_complete = len(self.codes[[name, other]].drop_duplicates()) >= self._count(name) * self._count(other)
            if not is_complete and other not in self.model.columns.clocks:
                what = (
                    f"not every `{name}` meets every `{other}`, so more could share the same rows or bring their own."
                )
                raise InputError(what, f"Give each number of `{name}` its own data.")
        return Role.GROUPS

    def _check_steps(self, name: str) -> None:
        column, is_clock = self.dataset[name], name in self.model.columns.clocks
        if column.kind is not Kind.NUMBER:
            raise InputError(f"`{name}` does not count steps.", "Number them 1, 2, 3, and give it no `levels`.")
        steps = np.unique(column.numbers[~np.isnan(column.numbers)])
        if not is_clock and not np.array_equal(steps, np.floor(steps[0]) + np.arange(len(steps))):
            raise _is_a_predictor(name)
        if len(late := [u.name for u in self.model.unknowns.values() if u.key.begins_late and name in u.key.indices]):
            what = f"`{late[0]}` begins at another `{name}` in each group, so it is not known who would join when."
            raise InputError(what, f"Give each number of `{name}` its own data.")

    def _check_can_go_on(self, name: str) -> None:
        """A predictor that rises with the steps, as age does, must not start again."""
        others = [index for index in self.indices if index != name and index not in self.nested[name]]
        for use in sorted(self.uses):
            if use.column != name and use.column not in self.model.outcomes and use.way is As.NUMBER:
                values = pd.Series(self.model.columns.values(use)[self.codes.index])
                means = values.groupby([_groups(self.codes, others), self.codes[name].to_numpy()]).median()
                changes = means.groupby(level=0).diff().dropna()
                if changes.any() and ((changes >= 0).all() or (changes <= 0).all()):
                    what = f"`{use.column}` moves one way with `{name}`, so its later values are not known."
                    raise InputError(what, f"Define it from `{name}`, or give data with rows for every step.")

    def _check_processes(self, names: Sequence[str]) -> None:
        changed = self.renumbered.union(names)
        for process in self.model.processes.values():
            if isinstance(process, Function):
                read, why = columns_in(*process.columns), "its prior is about the range that the data have"
            else:
                read, why = set(process.key.indices), "its table is about the levels that the data have"
            if own := sorted(read & changed):
                what = f"`{process.name}` cannot have more or fewer of `{own[0]}`: {why}."
                raise InputError(what, f"Give each number of `{own[0]}` its own data.", process.law.where)

    def _check_can_be_copied(self, name: str, count: int) -> None:
        """Two sites in one spot would say less about a surface than two real ones."""
        levels = self.codes[name].to_numpy()
        for function in self.model.functions.values():
            uses = {use for column in function.columns for use in column.uses}
            is_placed = all(
                is_constant_within(self.model.columns.values(use)[self.codes.index], levels) for use in uses
            )
            if function.law.family is GP and is_placed:
                what = f"with {name}={count}, it is not known where in `{function.name}` the further ones would lie."
                raise InputError(what, "List every candidate in the data. Smaller designs are sampled from them.")

    def _unit(self, name: str, names: Sequence[str]) -> list[str]:
        others = [other for other in self.codes if other != name and other in (*self.indices, *names, "site")]
        if name in self.codes and not any(self._lies_within(name, [o]) for o in others if self._count(o) > 1):
            # Its labels recur in each group. Keep the fewest columns that, with it, tell the same rows apart.
            unit = [other for other in others if not self._lies_within(other, [name]) or self._count(name) == 1]
            distinct = _groups(self.codes, [*unit, name]).max()
            for other in sorted(unit, key=self._count):
                if _groups(self.codes, [*(rest := [own for own in unit if own != other]), name]).max() == distinct:
                    unit = rest
            return unit
        if name not in self.codes:
            check_visits_are_rows(self.model, [name])
        distinct = _groups(self.codes, others).max()
        plates = (plate for plate in [*self.plates, *([other] for other in others)] if name not in plate)
        if not (unit := next((plate for plate in plates if _groups(self.codes, plate).max() == distinct), [])):
            fix = f"Number the visits from 1 within each site, in a column `{name}`."
            raise InputError(f"it is not known which rows are the `{name}`s of one place.", fix)
        if name not in self.codes:
            self.codes[name] = self.codes.groupby(unit).cumcount()
        return unit

    def _nested_in(self, name: str) -> list[str]:
        """The columns that need new labels in each copy, as a site's plots do."""
        outer = [*self.units.get(name, []), name]
        if not _groups(self.codes, outer).max():  # all lies within the only level
            return [key for key in self.dataset.keys if key != name and self._count(key) == 1]
        others = (other for other in self.codes if other != name and self.roles.get(other) is not Role.REPEATS)
        nested = [other for other in others if self._lies_within(other, outer)]
        if self.roles[name] is Role.REPEATS:
            nested = [other for other in nested if other not in outer]
        if steps := [other for other in nested if other in self.model.columns.clocks or Use(other) in self.uses]:
            what = f"each `{name}` has its own `{steps[0]}`, and it is not known what that of another would be."
            raise InputError(what, f"Give each number of `{name}` its own data.")
        return nested

    def _is_visited(self) -> np.ndarray:
        """A missed visit is not repeated, and does not count."""
        if not (of_rows := [outcome for outcome in self.model.outcomes.values() if not outcome.indices]):
            raise InputError(f"no outcome has a value for each {listing(self.units)}, so more would change nothing.")
        uses = (use for outcome in of_rows for use in outcome.value.uses)
        return np.any([~np.isnan(self.model.columns.values(use)) for use in uses], axis=0)


def _balancing_order(factors: list[np.ndarray], size: int) -> np.ndarray:
    """Ranks along which evenly spaced picks keep each factor's shares, those with fewest levels best.

    Each factor runs up and down in turn within the last, as in a Gray code. Every second is then a half fraction.
    """
    ranks = np.zeros(size, int)
    for codes in sorted(factors, key=lambda codes: len(np.unique(codes))):
        ranks = np.unique([ranks, np.where(ranks % 2, -codes, codes)], axis=1, return_inverse=True)[1]
    return ranks


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(f"this design has {count:,} rows or more, and the limit is {MAX_ROWS:,}.")


def check_visits_are_rows(model: Model, names: Collection[str]) -> None:
    """Beside `Binomial(4, z * p)`, two `visit`s would be eight."""
    for outcome in model.outcomes.values() if VISIT in names else ():
        law = outcome.law.inner
        if law.family is Binomial and law.arguments["n"].is_data and law.arguments["n"].constant != 1:
            what = f"each `{VISIT}` would be a row with `{law.arguments['n'].text}` trials of `{outcome.name}`."
            fix = f"If the trials are the visits, vary them as a constant. If not, give data with a column `{VISIT}`."
            raise InputError(what, fix, outcome.where)


def _is_a_predictor(name: str) -> InputError:
    return InputError(
        f"`{name}` is a predictor, and has no size.", "To compare numbers of trials or efforts, make it a constant."
    )


def _groups(rows: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    return rows.groupby(list(names)).ngroup().to_numpy() if names else np.zeros(len(rows), int)
