"""What curves and effects are drawn of, and its average over rows while one column is set."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from bayesmodels.arrays import take
from bayesmodels.catalog import Family
from bayesmodels.catalog.bounded import VonMises
from bayesmodels.catalog.choices import Categorical
from bayesmodels.catalog.counts import Bernoulli, BetaBinomial, Binomial
from bayesmodels.frontend.placement import placement
from bayesmodels.frontend.scope import Names
from bayesmodels.frontend.shares import denominators
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Expr, IndexMap, Law, Ref, Smooth, columns_in, own_map, walk
from bayesmodels.model.model import Model, varies
from bayesmodels.model.overrides import AtValues
from bayesmodels.model.plate_keys import SINGLE
from bayesmodels.model.plates import Plate
from bayesmodels.model.stand_ins import with_replaced
from bayesmodels.records import frozen
from bayesmodels.results.description.levels import level_order, sample_sizes
from bayesmodels.results.draws import Draws, evaluate, thinned
from bayesmodels.results.fit import Fit
from bayesmodels.results.simulation.replicates import spaced

DRAWS = 1000
MOST_ROWS = 600
"""With more distinct rows, a sample of this many gives the shape, and all rows set its height at the knots."""
SAMPLE_DRAWS = 500
"""With a sample of the rows. The end of a 95% band is then off by about 3% of its width."""
MOST_FUNCTION_POINTS = 5000
"""That are held in memory at once."""
KNOTS = 5
KNOT_CELLS = 10_000_000
ENOUGH_DRAWS = 250
ROWS_LOOKED_AT = 5000
"""To tell a numeric predictor from one with two values."""

_NO_AVERAGE = (Categorical, VonMises)
"""Classes have no order, and angles on either side of north would average south."""

type Setting = Callable[[float], Mapping[Use, float]]
"""From a point along the axis to the values that the column takes there."""


@frozen(eq=False)
class Subject:
    fit: Fit
    name: str
    """An outcome or, in a model with hidden states, a definition such as the chance of occupancy."""
    expr: Expr

    @property
    def model(self) -> Model:
        return self.fit.model

    @cached_property
    def plate(self) -> Plate:
        if isinstance(self.expr, Law):
            return self.model.plate_of(self.name)
        return self.model.plates[placement(self.expr, Names.of(self.model)).plate]

    @cached_property
    def rows(self) -> np.ndarray:
        """The members of the plate at which it has a value."""
        at_members = self.model.evaluator(self.plate).at_members
        exists = [at_members(at) >= 0 for at in walk(self.expr, inline_only=True) if isinstance(at, IndexMap)]
        exists += [np.isfinite(self.plate.values(use)) for use in self.expr.uses]
        if self.trials:  # a row with no trials has no share
            exists.append(at_members(self.trials) > 0)
        return np.flatnonzero(np.all(exists, axis=0))

    @cached_property
    def values(self) -> Draws:
        return thinned({name: self.fit.result.values[name] for name in self.fit.model.needed_for(self.expr)}, DRAWS)

    @cached_property
    def functions(self) -> list[Smooth]:
        return [node for node in walk(self.expr, inline_only=True) if isinstance(node, Smooth)]

    @property
    def mass(self) -> float:
        return self.fit.analysis.config.interval.mass

    @property
    def trials(self) -> Expr | None:
        """What a count is a share of."""
        law = self.expr
        if isinstance(law, Law) and issubclass(law.family, Binomial | BetaBinomial) and law.arguments["n"].is_data:
            return law.arguments["n"]
        return None

    @cached_property
    def is_binary(self) -> bool:
        """By its law, since rare counts can be all 0 or 1 too."""
        if self.trials:
            return bool(np.all(self.weights(self.rows) == 1))
        return isinstance(self.expr, Law) and self.expr.inner.family is Bernoulli

    @property
    def is_share(self) -> bool:
        return bool(self.trials) or self.is_binary

    def weights(self, rows: np.ndarray) -> np.ndarray:
        """How many observations each member holds: its trials, or else its rows of the data."""
        if self.trials:
            return self.model.evaluator(self.plate).at_members(self.trials)[rows]
        sizes = sample_sizes(self.model, self.plate.key)
        return np.ones(len(rows)) if sizes is None else sizes[rows]

    def is_averaged(self, *columns: str) -> bool:
        """Whether it varies with anything else. A share does not with its trials."""
        return bool(self.others(*columns, *(columns_in(self.trials) if self.trials else ())))

    @cached_property
    def is_median(self) -> bool:
        """Whether the outcome has no expectation, so that its median stands in."""
        if not isinstance(self.expr, Law):
            return False
        first = self.plate.part(self.rows[:1])
        return not evaluate(self.model, self.values, self.expr, first, then=lambda law: law.tail_index()).min() > 1

    @cached_property
    def observed(self) -> np.ndarray | None:
        """At each member of the plate. Censored values are only bounds, so beside a curve they would mislead."""
        outcome = self.model.outcomes.get(self.name)
        if not outcome or outcome.law.is_censored:
            return None
        at_members = self.model.evaluator(self.plate).at_members
        return at_members(outcome.value) / (at_members(self.trials) if self.trials else 1)

    @cached_property
    def _ways(self) -> dict[str, set[As]]:
        """How it reads each column that can be set, in the data's order."""
        ways: dict[str, set[As]] = {name: set() for name in self.model.columns.dataset.names}
        for use in self.expr.uses:
            is_filled = use.way in (As.GAP, As.KNOWN)
            ways.get(use.column, set()).add(self.model.columns.gaps[use.column].use.way if is_filled else use.way)
        barred = columns_in(self.trials) if self.trials else set()
        for total in denominators(self.expr, self.model.columns).values():  # a share would keep its fitted sum
            barred |= columns_in(total)
        for node in self.functions:
            if len(columns := columns_in(*node.args)) > 1:  # a surface is shown as a map, and not by its margins
                barred |= columns
        return {name: own for name, own in ways.items() if own and name not in barred}

    @cached_property
    def predictors(self) -> list[str]:
        """The numeric columns with three or more values."""
        used = self.model.plates.used
        sample = spaced(np.arange(used.size), ROWS_LOOKED_AT)
        numeric = [name for name, ways in self._ways.items() if ways == {As.NUMBER}]
        return [name for name in numeric if pd.Series(used.values(Use(name))[sample]).nunique() > 2]

    @cached_property
    def factors(self) -> list[str]:
        """The groups, the categories and the columns with two values."""
        others = {*self.predictors, *self.model.columns.clocks}
        return [name for name, ways in self._ways.items() if ways <= {As.NUMBER, As.LEVEL} and name not in others]

    def rows_by_level(self, factor: str) -> dict[str, np.ndarray]:
        """In the order in which to show them. A level with no rows is left out."""
        columns = self.model.columns
        own = pd.Series(self.rows).groupby(self.plate.values(Use(factor, As.LEVEL))[self.rows]).indices
        labels = columns.labels(factor)
        return {labels[code]: self.rows[own[code]] for code in level_order(columns, factor) if code in own}

    def others(self, *columns: str) -> list[Use]:
        """What else it varies with."""
        return [use for use in sorted(self.expr.uses) if use.column not in columns and varies(self.model.plates, use)]

    def at(self, node: Expr, draws: Draws, rows: np.ndarray, given: Mapping[Use, float]) -> np.ndarray:
        """Draws by rows of `node`: the subject's own expression, or a new observation of it."""

        def centre(law: Family) -> np.ndarray:
            # A setting can make a row that no data could have, such as a band whose near edge is past its far one.
            return np.where(law.valid(), law.quantile(0.5) if self.is_median else law.expectation(), np.nan)

        for use, value in given.items():  # a predictor is set in its estimated cells too
            if use.way is As.NUMBER and use.column in self.model.columns.gaps:
                given = {**given, Use(use.column, As.KNOWN): value, Use(use.column, As.GAP): -1}
        plate = AtValues(self.plate.key, self.plate.part(rows), given)
        then = centre if isinstance(node, Law) else np.asarray
        found = evaluate(self.model, draws, node, plate, self.fit.settings.seed, then)
        return found / self.model.evaluator(plate)(self.trials) if self.trials else found

    def along(
        self, expr: Expr, draws: Draws, rows: np.ndarray, settings: list[Mapping[Use, float]]
    ) -> Iterator[np.ndarray]:
        """`at` each setting in turn. A function has so many weights that it is evaluated at them all at once."""
        refs, found = dict[Expr, Ref](), {}
        for node in self.functions:
            given = {use: np.array([own[use] for own in settings]) for use in settings[0] if use in node.uses}
            plate, codes = self.plate.part(rows).distinct(node.uses.difference(given))
            if (count := len(settings) if given else 1) * plate.size <= MOST_FUNCTION_POINTS:
                repeated = plate.part(np.tile(np.arange(plate.size), count))
                points = AtValues(plate.key, repeated, {use: own.repeat(plate.size) for use, own in given.items()})
                values = evaluate(self.model, draws, node, points, self.fit.settings.seed)
                refs[node] = Ref(own_map(SINGLE), f"function {len(refs)}")
                found[refs[node].name] = np.hsplit(values, count), np.arange(len(rows)) if codes is None else codes
        expr = with_replaced(expr, refs) if refs else expr
        known = dict(draws)
        for place, setting in enumerate(settings):
            known |= {name: take(parts[place], codes) for name, (parts, codes) in found.items() if place < len(parts)}
            yield self.at(expr, known, rows, setting)

    def averaged(
        self, rows: np.ndarray, setting: Setting, grid: np.ndarray, is_smooth: bool = True, parts: int = 1
    ) -> np.ndarray:
        """Draws by points of the grid: the mean over `rows`. If it is one of several `parts`, they share the budget."""
        columns = {use.column for use in setting(grid[0])}
        rows, counts = _distinct(rows, [self.plate.values(use) for use in self.others(*columns)])

        def mean_over(chosen: np.ndarray, draws: Draws, points: np.ndarray) -> np.ndarray:
            shares = counts[chosen] / counts[chosen].sum()
            along = self.along(self.expr, draws, rows[chosen], list(map(setting, points)))
            return np.column_stack([at_rows @ shares for at_rows in along])

        everything, most = np.arange(len(rows)), max(MOST_ROWS // parts, 1)
        if len(rows) <= most:
            return mean_over(everything, self.values, grid)
        sample, knots = spaced(everything, most), np.linspace(grid[0], grid[-1], KNOTS) if is_smooth else grid
        affordable = max(KNOT_CELLS // (parts * len(knots) * len(rows)), 2)
        few: Draws = thinned(self.values, min(affordable, SAMPLE_DRAWS))
        whole, part = mean_over(everything, few, knots), mean_over(sample, few, knots)
        # As a ratio if that is the steadier correction, as it is under a log link.
        is_ratio = min(whole.min(), part.min()) > 0
        is_ratio = is_ratio and np.ptp(np.log(whole / part)) < np.ptp(whole - part) / part.mean()
        gaps = np.array([np.interp(grid, knots, gap) for gap in (np.log(whole / part) if is_ratio else whole - part)])
        if affordable < ENOUGH_DRAWS:  # too few for a band, so all draws share one correction
            few, gaps = thinned(self.values, SAMPLE_DRAWS), gaps.mean(axis=0)
        curves = mean_over(sample, few, grid)
        return curves * np.exp(gaps) if is_ratio else curves + gaps


def band(draws: np.ndarray, mass: float) -> pd.DataFrame | None:
    """`median, lower, upper` of each column, unless some are no numbers."""
    spare = (1 - mass) / 2
    ends = np.quantile(draws, [0.5, spare, 1 - spare], axis=0)
    return pd.DataFrame(ends.T, columns=["median", "lower", "upper"]) if np.isfinite(ends).all() else None


def subjects(fit: Fit) -> list[Subject]:
    model = fit.model
    if hidden := set(model.hidden_states):
        linked = [s.name for s in fit.analysis.statements if s.link and s.name in model.definitions]
        exprs: dict[str, Expr] = {n: expr for n in linked if not hidden & (expr := model.definitions[n]).unknowns}
    else:
        exprs = {n: o.law.uncensored for n, o in model.outcomes.items() if o.law.inner.family not in _NO_AVERAGE}
    found = (Subject(fit, name, expr) for name, expr in exprs.items() if expr.unknowns and expr.uses)
    return [subject for subject in found if len(subject.rows)] if model.fitted else []


def _distinct(rows: np.ndarray, columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """One row for each combination of the columns' values, and how many rows it stands for."""
    codes = np.zeros(len(rows), np.int64)
    for column in columns:
        own, values = pd.factorize(column[rows])
        codes, combinations = pd.factorize(codes * len(values) + own)
        if len(combinations) == len(rows):
            return rows, np.ones(len(rows))
    _, first, counts = np.unique(codes, return_index=True, return_counts=True)
    return rows[first], counts
