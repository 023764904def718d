"""The Model: what the front end leaves behind. It holds no syntax, and nothing changes it."""

from collections.abc import Mapping, Set
from dataclasses import field, replace
from functools import cached_property

import numpy as np

from bayesmodels.arrays import Symbol
from bayesmodels.catalog import Family
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.data.dataset import ROW
from bayesmodels.data.wide import SHEET_ROW
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.directions import period_of
from bayesmodels.model.evaluate import Evaluator, Values
from bayesmodels.model.expr import Expr, Named, Smooth, Type, walk
from bayesmodels.model.factors import Factor
from bayesmodels.model.plate_keys import SINGLE, Of, PlateKey, levels_of, rows_of
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.plates import Plate
from bayesmodels.model.processes import Function, Process
from bayesmodels.model.steps import statement_numbers
from bayesmodels.model.variables import Outcome, Quantity, Unknown
from bayesmodels.records import frozen

LISTED_FIRST = 30
"""Quantities with up to this many members come before larger ones in a summary."""


@frozen(eq=False, repr=False)
class Model:
    unknowns: Mapping[str, Unknown]
    """Each after those that its prior uses."""
    definitions: Mapping[str, Named]
    outcomes: Mapping[str, Outcome]
    plates: Plates
    shown: Mapping[str, PlateKey]
    """The unknowns and definitions that a summary has, as they were written, with their plates."""
    notes: tuple[str, ...] = ()
    integrands: Mapping[str, Named] = field(default_factory=dict)
    """The variables of integrals, and the definitions that have a value only where one of those is set."""
    processes: Mapping[str, Process] = field(default_factory=dict)
    """Each statement with a Spline, a GP, an ICAR or a Related."""

    @property
    def functions(self) -> dict[str, Function]:
        return {name: process for name, process in self.processes.items() if isinstance(process, Function)}

    @property
    def columns(self) -> Columns:
        return self.plates.columns

    @property
    def single(self) -> Plate:
        return self.plates[SINGLE]

    def plate_of(self, name: str) -> Plate:
        """Of an unknown or an outcome."""
        return self.plates[self.unknowns[name].key if name in self.unknowns else rows_of(name)]

    def groups_of(self, key: PlateKey) -> Plate:
        """The plate of its indices but for any clock."""
        return self.plates[levels_of(*(index for index in key.indices if index not in self.columns.clocks))]

    def is_process(self, name: str) -> bool:
        """Whether an unknown is a spline's weights, or has members that are jointly Normal."""
        return (
            issubclass(self.unknowns[name].law.family, JointNormal) or self.unknowns[name].key.owner in self.functions
        )

    def element_names(self, name: str) -> list[str]:
        return self.plates[self.unknowns[name].key if name in self.unknowns else self.shown[name]].names(name)

    @cached_property
    def rows_used(self) -> int:
        """The given rows in the likelihood. An outcome of a sites file adds a row only if no other is used."""
        rows = np.zeros(0, int)
        for outcome in sorted(self.outcomes.values(), key=lambda outcome: bool(outcome.indices)):
            own = self.plates.rows[rows_of(outcome.name)]
            if outcome.indices:
                groups = self.columns.groups(outcome.indices)
                own = own[~np.isin(groups[own], groups[rows])]
            rows = np.union1d(rows, own) if len(rows) else own
        return int(np.sum(rows < self.columns.dataset.given_size))

    @property
    def has_added_rows(self) -> bool:
        return self.columns.size > self.columns.dataset.given_size

    @property
    def size(self) -> int:
        """How many numbers one draw of the unknowns holds."""
        return sum(self.plate_of(name).size for name in self.unknowns)

    def needed_for(self, expr: Expr) -> frozenset[str]:
        """The unknowns that it reads, and those by which its functions are drawn at new values."""
        return expr.unknowns.union(*(node.law.unknowns for node in walk(expr) if isinstance(node, Smooth)))

    def ancestors(self, names: Set[str]) -> list[str]:
        """`names` and every unknown that their priors rest on, parents first."""
        found, waiting = set(names), list(names)
        while waiting:
            parents = self.unknowns[waiting.pop()].parents - found
            found |= parents
            waiting += parents
        return [name for name in self.unknowns if name in found]

    @cached_property
    def fitted(self) -> list[str]:
        """The unknowns that the data bear on, parents first. The others keep their priors."""
        return self.ancestors({name for outcome in self.outcomes.values() for name in outcome.law.unknowns})

    @cached_property
    def hidden_states(self) -> list[str]:
        """The fitted discrete unknowns that belong to groups or rows."""
        return [name for name in self.fitted if not self.unknowns[name].key.is_single and self.priors[name].discrete]

    def placeholders(self) -> dict[str, Symbol]:
        return {name: Symbol("unknown", (), self.plate_of(name).shape) for name in self.unknowns}

    def evaluator(self, plate: Plate | None = None, values: Values | None = None) -> Evaluator:
        return Evaluator(self.plates, plate or self.single, values or {})

    def prior(self, name: str, values: Values) -> Family:
        return self.evaluator(self.plate_of(name), values)(self.unknowns[name].law)

    @cached_property
    def priors(self) -> dict[str, Family]:
        """Each unknown's law, with Symbols in place of its parents."""
        values = self.placeholders()
        with np.errstate(all="ignore"):
            return {name: self.prior(name, values) for name in self.unknowns}

    @property
    def is_all_discrete(self) -> bool:
        return all(self.priors[name].discrete for name in self.fitted)

    def prior_statements(self, name: str) -> list[tuple[Factor, Family]]:
        """Each of its factors, with the law there as `priors` has it. Only a chain has several."""
        if not self.unknowns[name].starts:
            return [(self.prior_factors(name)[0], self.priors[name])]
        values = self.placeholders()
        with np.errstate(all="ignore"):
            return [(factor, factor.evaluator(values)(factor.law)) for factor in self.prior_factors(name)]

    @cached_property
    def improper(self) -> dict[str, list[str]]:
        """The unknowns that have an improper prior, if only for a chain's first step, with the text of each."""
        texts = {
            name: [factor.law.text for factor, law in self.prior_statements(name) if not law.proper]
            for name in self.unknowns
        }
        return {name: own for name, own in texts.items() if own}

    def likelihood(self, name: str) -> Factor:
        outcome = self.outcomes[name]
        return Factor(name, outcome.law, outcome.value, self.plates, self.plate_of(name))

    def has_own_prior(self, unknown: Unknown) -> bool:
        """False for those of a process, whose statement stands for them all."""
        return (unknown.part_of or "") not in self.functions and unknown.name not in self.processes

    def prior_factors(self, name: str) -> list[Factor]:
        """One for each of its statements."""
        unknown = self.unknowns[name]
        whole = Factor(name, unknown.law, unknown.ref, self.plates, self.plate_of(name), ordered=unknown.ordered)
        if not unknown.starts:
            return [whole]
        numbers = statement_numbers(unknown, self.plates)
        members = [np.flatnonzero(numbers == number) for number in range(len(unknown.laws))]
        return [replace(whole, law=law).part(own) for law, own in zip(unknown.laws, members) if len(own)]

    @cached_property
    def factors(self) -> list[Factor]:
        """The priors of the fitted unknowns, then the likelihood."""
        priors = [factor for name in self.fitted for factor in self.prior_factors(name)]
        return priors + [self.likelihood(name) for name in self.outcomes]

    @cached_property
    def reported(self) -> dict[str, Quantity]:
        """What a summary has. Single numbers and short lists come first."""
        found = {}
        for name, key in self.shown.items():
            expr = self.unknowns[name].ref if name in self.unknowns else self.definitions[name]
            found[name] = Quantity(expr, self.plates[key], period_of(expr, self.outcomes.values()))
        order = sorted(found, key=lambda name: (found[name].plate.size > LISTED_FIRST, name not in self.unknowns))
        return {name: found[name] for name in order}

    def dimension(self, key: PlateKey) -> str:
        """A plate's name in PyMC and netCDF, where it may not hold a slash or be a variable's name."""
        suffix = {Of.ENTRIES: "entry", Of.ROWS: "row", Of.GAPS: "gap"}.get(key.kind)
        words = [key.owner, suffix] if suffix else [key.owner, *key.indices]
        name = "_".join(filter(None, words)).replace("/", "_")
        is_taken = name in ("chain", "draw", *self.unknowns, *self.definitions, *self.outcomes)
        return f"{name}_level" if is_taken else name

    def keeping(self, kept: Mapping[str, np.ndarray]) -> "Model":
        """With only some of each outcome's observations, but the same levels and scaling."""
        rows = {rows_of(name): self.plates.rows[rows_of(name)][kept[name]] for name in self.outcomes}
        outcomes = {name: outcome for name, outcome in self.outcomes.items() if kept[name].any()}
        return replace(self, outcomes=outcomes, plates=self.plates.changed(rows={**self.plates.rows, **rows}))


def varies(plates: Plates, use: Use) -> bool:
    """Whether a column has more than one value in the rows used."""
    if use.way is As.ROW or not plates.columns.has(use):
        return True
    if (key := ("varies", use)) not in plates.used.computed:
        values = plates.used.values(use)
        values = values[~np.isnan(values)]
        plates.used.computed[key] = bool(len(values)) and bool(np.any(values != values[0]))
    return plates.used.computed[key]


def is_reportable(expr: Expr, key: PlateKey) -> bool:
    """Whether a definition on this plate belongs in a summary: it is uncertain, and not one for each row."""
    is_per_row = key.kind not in (Of.LEVELS, Of.ENTRIES) or ROW in key.indices or SHEET_ROW in key.indices
    return bool(expr.unknowns) and expr.type is not Type.LIST and not is_per_row
