"""What a study means, worked out one row, level and state at a time. It shares no code with the product."""

import contextlib
import datetime
import itertools
import math
import operator
import statistics
from dataclasses import dataclass, field, replace
from functools import cached_property

from scipy import integrate, special, stats

from . import trees as t
from .surveys import LEVELS, SHARED, SITE_COLUMNS

ROWS = "rows"  # the plate of the data's rows. Any other plate is a frozenset of indices
CLOCK = "year"
INDICES = ("site", "region", "year", "soil", "visit")

FUNCTIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
    "not": operator.not_,
    "where": lambda condition, a, b: a if condition else b,
    "min": min,
    "max": max,
    "abs": abs,
    "exp": math.exp,
    "tanh": math.tanh,
    "sin": math.sin,
    "inv_logit": special.expit,
    "hours": lambda time: time.hour + time.minute / 60,
}
REDUCTIONS = {"sum": math.fsum, "mean": statistics.fmean, "sd": statistics.stdev, "min": min, "max": max}
INVERSE_LINKS = {None: lambda value: value, "log": math.exp, "logit": lambda value: special.expit(float(value))}
LOG_DENSITIES = {
    "Normal": stats.norm.logpdf,
    "StudentT": stats.t.logpdf,
    "Poisson": stats.poisson.logpmf,
    "Bernoulli": stats.bernoulli.logpmf,
    "Categorical": lambda value, shares: math.log(shares[int(value) - 1]),
    "Dirichlet": stats.dirichlet.logpdf,
}
STATES = {"Bernoulli": (0, 1), "Categorical": (1, 2, 3)}


class Meaningless(Exception):
    """The language gives this no value, so the product must refuse it."""


class Absent(Meaningless):
    """A lag or a level does not exist here."""


class NoAnswer(Meaningless):
    """No reduction may skip this, but a table leaves the answer out."""


class BeforeTheStart(Absent):
    """A lag falls before the first step, or before a chain begins."""


@dataclass(frozen=True)
class Place:
    """Where an expression is evaluated: a row or the levels of some indices, and what a question has set."""

    cells: dict
    settings: dict = field(default_factory=dict)


class Interpreter:
    """`values` maps each unknown to {member: value}. With `joined`, the sites have a file of their own."""

    def __init__(self, study, joined=False):
        self.study, self.joined = study, joined
        self.unknowns = {unknown.name: unknown for unknown in study.unknowns}
        self.definitions = {definition.name: definition for definition in study.definitions}
        self.constants = dict(study.constants)
        statements = (study.unknowns, study.definitions, study.outcomes)
        self.has_clock = any(isinstance(part, t.Own) and part.lag for part in t.walk(statements))
        self.values, self.choices, self.question = {}, {}, None

    @cached_property
    def rows(self):
        """Those that reductions see."""
        pairs = list(itertools.product(self.study.rows, self.study.outcomes))
        seen = [id(row) for row, outcome in pairs if self.observes(row, outcome) or self.passes_over(row, outcome)]
        return [row for row in self.study.rows if id(row) in seen]

    def passes_over(self, row, outcome):
        try:
            return outcome.condition is not None and not self.value(outcome.condition, Place(row))
        except Meaningless:
            return False

    def observes(self, row, outcome):
        if all(row[name] is None for name in (outcome.name, *outcome.others)):
            return False
        if self.study.drop:
            return all(row.get(name, 0) is not None for name in self.names_in((outcome.law, outcome.condition)))
        return True

    def names_in(self, tree):
        return t.names_in(tree, self.study.definitions)

    # Levels and members

    def levels(self, index):
        if index in LEVELS:
            return list(LEVELS[index])
        seen = sorted({row[column] for row in self.study.rows for column in SHARED.get(index, [index])})
        if index == CLOCK and self.has_clock:
            return list(range(seen[0], seen[-1] + 1))
        return seen

    def members(self, indices):
        """The combinations that occur, as tuples. Every group has every step of a clock."""
        if len(indices) == 1:
            return [(level,) for level in self.levels(indices[0])]
        rows = self.study.rows
        if self.has_clock:
            rows = [row | {CLOCK: step} for row in rows for step in self.levels(CLOCK)]
        return sorted({tuple(row[index] for index in indices) for row in rows})

    def first_step(self, unknown, cells):
        match unknown.start.step:
            case t.Level(_, label):
                return label
            case t.Column(name):
                return self.cell(name, Place({"site": cells["site"]}))
        return self.levels(CLOCK)[0]

    def elements(self, unknown):
        """The members for which an unknown has a value."""
        if unknown.indices == ("coefficient",):
            dot = next(part for part in t.walk(self.study) if isinstance(part, t.Dot) and part.name == unknown.name)
            return [(term,) for term in self.terms(dot)]
        members = self.members(unknown.indices)
        if unknown.start is None:
            return members
        return [m for m in members if m[-1] >= self.first_step(unknown, dict(zip(unknown.indices, m)))]

    def terms(self, dot):
        for column in dot.columns:
            if column in ("soil", *LEVELS):
                yield from (t.Level(column, label) for label in self.levels(column)[1:])
            else:
                yield t.Column(column)

    def is_constant_within(self, column, indices):
        groups = {}
        for row in self.study.rows:
            if row[column] is not None:
                groups.setdefault(tuple(row.get(index) for index in indices), set()).add(row[column])
        return all(len(cells) == 1 for cells in groups.values())

    def cell(self, column, place):
        if column in place.settings:
            return place.settings[column]
        if column in place.cells:
            found = {place.cells[column]} - {None}
        else:
            found = self.cells_at(column, place.cells)
            for index in place.cells:  # a step with no row
                if not found and self.is_constant_within(column, [index]):
                    found = self.cells_at(column, {index: place.cells[index]})
        if len(found) != 1:
            raise Meaningless(f"{column} has {len(found)} values at {place.cells}")
        return found.pop()

    def cells_at(self, column, levels):
        rows = [row for row in self.study.rows if all(row.get(index) == level for index, level in levels.items())]
        return {row[column] for row in rows} - {None}

    # Plates

    def parts(self, tree):
        """The indices and the columns that an expression has one value for."""
        match tree:
            case t.Column(name):
                if self.joined and name in SITE_COLUMNS:
                    return {"site"}, set()
                return set(), {name}
            case t.Name(name) | t.Entry(name) if name in self.definitions:
                indices, columns = self.parts(getattr(tree, "position", None))
                of_body = self.parts_of_definition(name)
                return indices | of_body[0], columns | of_body[1]
            case t.Name(name) if name in self.unknowns:
                return set(self.unknowns[name].indices), set()
            case t.Entry(_, position):
                return self.parts(position)
            case t.Indexed(_, slots):
                own = {slot.column for slot in slots if isinstance(slot, t.Own)}
                return own & set(INDICES), own - set(INDICES)
            case t.Reduce():
                return set(tree.by), set()
            case t.Dot(_, columns):
                return self.parts(tuple(map(t.Column, columns)))
            case t.Set(name, settings):
                plate = self.plate(t.Name(name))
                if plate == ROWS:
                    return set(), {ROWS}
                return set(plate) - {setting.name for setting in settings}, set()
            case t.Apply(_, parts) | t.Items(parts):
                return self.parts(parts)
            case t.Compare(_, column, other):
                return self.parts((column, other))
            case t.Rescale(_, argument):
                return self.parts(argument)
            case t.Integral(body, lower, upper):
                return self.parts((body, lower, upper))
            case tuple():
                found = [self.parts(part) for part in tree]
                return set().union(*(f[0] for f in found)), set().union(*(f[1] for f in found))
        return set(), set()

    def parts_of_definition(self, name):
        indices, columns = self.parts(self.definitions[name].body)
        if not columns and not self.are_crossed(indices, name):
            return indices, columns
        for unknown in self.study.unknowns:
            if unknown.indices and name in self.names_in(unknown.law):
                return set(unknown.indices), set()
        if name in self.names_in(self.study.outcomes):
            return indices, {ROWS}
        return indices, columns

    def are_crossed(self, indices, name):
        """Whether neither an unknown nor any one part of this definition has all of these indices."""
        used = [d for d in self.study.definitions if d.name in self.names_in(t.Name(name))]
        parts = [part for part in t.walk(tuple(used)) if isinstance(part, t.Indexed | t.Reduce)]
        plates = [set(), *(set(u.indices) for u in self.study.unknowns), *(self.parts(part)[0] for part in parts)]
        return len(indices) > 1 and not any(
            indices in (plate, plate | {"region"} if "site" in plate else None) for plate in plates
        )

    def plate(self, tree):
        indices, columns = self.parts(tree)
        if not columns:
            return frozenset(indices)
        if indices and ROWS not in columns and all(self.is_constant_within(c, sorted(indices)) for c in columns):
            return frozenset(indices)
        return ROWS

    def places(self, plate):
        if plate == ROWS:
            return self.rows
        indices = sorted(plate)
        return [dict(zip(indices, member)) for member in self.members(indices)]

    # Expressions

    def value(self, tree, place):
        match tree:
            case t.Number(value) | t.Level(_, value):
                return value
            case t.Column(name):
                return self.cell(name, place)
            case t.Name(name) if name in self.constants:
                return place.settings.get(name, self.constants[name])
            case t.Name(name) if name in self.definitions:
                definition = self.definitions[name]
                return INVERSE_LINKS[definition.link](self.value(definition.body, place))
            case t.Name(name):
                return self.indexed(name, tuple(map(t.Own, self.unknowns[name].indices)), place)
            case t.Indexed(name, slots):
                return self.indexed(name, slots, place)
            case t.Apply("where", (test, then, otherwise)) if not self.names_in(test) & set(self.unknowns):
                taken, other = (then, otherwise) if self.value(test, place) else (otherwise, then)
                with contextlib.suppress(BeforeTheStart):  # a lag is needed only in the branch that is taken
                    self.value(other, place)
                return self.value(taken, place)
            case t.Apply(function, arguments):
                value = FUNCTIONS[function](*[self.value(argument, place) for argument in arguments])
                return value.days if isinstance(value, datetime.timedelta) else value
            case t.Compare(comparison, column, other):
                left, right = self.value(column, place), self.value(other, place)
                if column.name in LEVELS:
                    left, right = LEVELS[column.name].index(left), LEVELS[column.name].index(right)
                return FUNCTIONS[comparison](left, right)
            case t.Reduce():
                return self.reduce(tree, place)
            case t.Rescale(function, argument):
                places = self.places(self.plate(argument))
                sample = [
                    self.value(argument, Place(cells)) for cells in places if cells.get(argument.name, 0) is not None
                ]
                centred = self.value(argument, place) - statistics.fmean(sample)
                return centred / statistics.stdev(sample) if function == "standardize" else centred
            case t.Integral(body, lower, upper):
                return self.integral(body, float(self.value(lower, place)), float(self.value(upper, place)), place)
            case t.Variable():
                return place.settings[tree]
            case t.Dot(name):
                return sum(self.values[name][term,] * self.term(term, place) for term in self.terms(tree))
            case t.Items(items):
                return [self.value(item, place) for item in items]
            case t.Entry(name, position):
                return self.value(t.Name(name), place)[int(self.value(position, place)) - 1]
            case t.Set():
                return self.with_settings(tree, place)
        raise NotImplementedError(tree)

    def integral(self, body, lower, upper, place):
        def height(point):
            return self.value(body, Place(place.cells, place.settings | {t.Variable(): point}))

        height(lower)  # even over no range, a body that has no meaning gives none
        return integrate.quad(height, lower, upper)[0]

    def term(self, term, place):
        if isinstance(term, t.Level):
            return self.cell(term.column, place) == term.label
        return self.value(term, place)

    def indexed(self, name, slots, place):
        member = tuple(self.level_in(slot, place) for slot in slots)
        if name in self.unknowns:
            if member not in self.values[name]:
                is_lag = any(isinstance(slot, t.Own) and slot.lag for slot in slots)
                is_own = all(isinstance(slot, t.Own) for slot in slots)
                if is_own and not is_lag and self.unknowns[name].start is None:
                    raise NoAnswer(f"a setting leads to {member}, which {name} does not have")
                raise (BeforeTheStart if is_lag else Absent)(f"{name} has no {member}")
            return self.values[name][member]
        there = Place({slot.column: level for slot, level in zip(slots, member)}, self.constants_set(place))
        return self.value(t.Name(name) if name in self.definitions else t.Column(name), there)

    def level_in(self, slot, place):
        if isinstance(slot, t.Level):
            return slot.label
        level = self.cell(slot.column, place)
        if not slot.lag:
            return level
        if level - slot.lag < self.levels(CLOCK)[0]:
            raise BeforeTheStart
        return level - slot.lag

    def constants_set(self, place):
        return {name: value for name, value in place.settings.items() if name in self.constants}

    def with_settings(self, tree, place):
        settings = {
            s.name: self.choices[s.name] if is_several(s) else self.value(s.value, place) for s in tree.settings
        }
        plate = self.plate(t.Name(tree.name))
        cells = place.cells
        if plate != ROWS and plate & set(settings):  # setting an index of the plate picks a part of it
            known = place.cells | settings
            cells = {index: known[index] for index in plate if index in known}
            indices = sorted(cells)
            if not plate <= set(settings) and tuple(map(cells.get, indices)) not in self.members(indices):
                raise Absent(f"no row has {cells}")
        return self.value(t.Name(tree.name), Place(cells, place.settings | settings))

    def reduce(self, tree, place):
        group = [self.cell(index, place) for index in tree.by]
        plate = self.plate(tree.argument) or ROWS  # one number counts once a row
        if plate != ROWS and self.parts(tree.argument)[1] and tree.over is None:
            # Beside a column it could mean the rows too, and does if `by=` or `where=` tells them apart.
            told_apart = set(tree.by).union(*self.parts(tree.where))
            if not all(
                column in self.study.rows[0] and self.is_constant_within(column, plate) for column in told_apart
            ):
                plate = ROWS
        everywhere = {None: self.places(plate), "grid": self.study.grid, "row": self.rows}
        if tree.by and tuple(group) not in self.members(tree.by):
            raise Absent(f"no row has {group}")
        sample, exists = [], False
        for cells in everywhere[tree.over] if tree.over in everywhere else self.places({tree.over}):
            member = Place(cells, self.constants_set(place))
            try:
                if [self.cell(index, member) for index in tree.by] != group:
                    continue
                is_met = tree.where is None or self.value(tree.where, member)
                if is_met:
                    sample.append(self.value(tree.argument, member))
                elif not self.has_begun(tree.argument, member):
                    continue
                exists = True
            except Absent:
                continue
        if not exists and tree is self.question:
            raise Absent(f"nothing to reduce at {group}")
        if len(sample) < {"sum": 0, "sd": 2}.get(tree.function, 1):
            raise NoAnswer(f"the {tree.function} of {len(sample)} values")
        return REDUCTIONS[tree.function]([float(value) for value in sample])

    def has_begun(self, tree, place):
        try:
            self.value(tree, place)
        except Meaningless as problem:
            return not isinstance(problem, BeforeTheStart)
        return True

    # Results

    def log_density_of(self, law, value, place):
        return float(LOG_DENSITIES[law.family](value, *[self.value(argument, place) for argument in law.arguments]))

    def log_density(self):
        """The joint log density of the outcomes and `values`."""
        total = 0.0
        for unknown in self.study.unknowns:
            for member, value in self.values[unknown.name].items():
                cells = dict(zip(unknown.indices, member))
                starts = unknown.start is not None and cells[CLOCK] == self.first_step(unknown, cells)
                total += self.log_density_of(unknown.start.law if starts else unknown.law, value, Place(cells))
        for outcome in self.study.outcomes:
            for row in self.rows:
                if self.observes(row, outcome):
                    total += self.log_likelihood(outcome, row)
        return total

    def log_likelihood(self, outcome, row):
        observed = row[outcome.name]
        try:
            if outcome.condition is not None and not self.value(outcome.condition, Place(row)):
                return 0.0
            if outcome.others:
                return self.joint_log_density(
                    outcome.law, [row[n] for n in (outcome.name, *outcome.others)], Place(row)
                )
            if outcome.law.family == "Censored":
                return self.censored_log_density(outcome, observed, Place(row))
            if outcome.logged:
                return self.log_density_of(outcome.law, math.log(observed), Place(row)) - math.log(observed)
            return self.log_density_of(outcome.law, observed, Place(row))
        except BeforeTheStart:
            return 0.0

    def censored_log_density(self, outcome, observed, place):
        law, left, right = outcome.law.arguments
        mean, *spread = (self.value(argument, place) for argument in law.arguments)
        if law.family == "Poisson":
            of_value = stats.poisson(mean)
            log_density, at_least = of_value.logpmf(observed), of_value.logsf(observed - 1)
        else:
            of_value = stats.lognorm(*spread, scale=math.exp(mean)) if outcome.logged else stats.norm(mean, *spread)
            log_density, at_least = of_value.logpdf(observed), of_value.logsf(observed)
        if self.value(left, place):
            return of_value.logcdf(observed)
        return at_least if self.value(right, place) else log_density

    def joint_log_density(self, law, cells, place):
        (argument,) = law.arguments
        if law.family == "Multinomial":
            return float(stats.multinomial.logpmf(cells, sum(cells), self.value(argument, place)))
        (low, high), normal = cells, stats.norm(*[self.value(part, place) for part in argument.arguments])
        if low == high:
            return normal.logpdf(low)
        if low is None or high is None:
            return normal.logcdf(high) if low is None else normal.logsf(low)
        return math.log(normal.cdf(high) - normal.cdf(low))

    def marginal_log_density(self):
        """The log density of the continuous `values`, summed over every joint state of the discrete unknowns."""
        discrete = [unknown for unknown in self.study.unknowns if unknown.law.family in STATES]
        slots = [(unknown, member) for unknown in discrete for member in self.elements(unknown)]
        given, terms = self.values, []
        for states in itertools.product(*[STATES[unknown.law.family] for unknown, _ in slots]):
            self.values = given | {unknown.name: {} for unknown in discrete}
            for (unknown, member), state in zip(slots, states):
                self.values[unknown.name][member] = state
            terms.append(self.log_density())
        self.values = given
        return float(special.logsumexp(terms))

    def answers(self, question):
        """{labels: value}. The labels of one answer are a tuple of Levels and Numbers, or of pairs of them."""
        if isinstance(question, t.Differences):
            pairs = itertools.combinations(self.answers(question.argument).items(), 2)
            return {((later[0], earlier[0]),): b - a for (earlier, a), (later, b) in pairs}
        if isinstance(question, t.Apply):  # of tables of differences, whose pairs go together
            first, second = map(self.answers, question.arguments)
            return {pair: FUNCTIONS[question.function](first[pair], second[pair]) for pair in first}
        self.question, axes = question, {}
        for part in t.walk(question):
            if isinstance(part, t.Setting) and is_several(part):
                listed = part.value.items if isinstance(part.value, t.Items) else None
                axes[part.name] = listed or [t.Level(part.name, level) for level in self.levels(part.name)]
        by = question.by if isinstance(question, t.Reduce) else ()
        table = {}
        for member in self.members(by):
            for choice in itertools.product(*axes.values()):
                self.choices = {name: self.value(value, None) for name, value in zip(axes, choice)}
                try:
                    answer = self.value(question, Place(dict(zip(by, member))))
                except (Absent, NoAnswer):
                    continue
                table[(*map(t.Level, by, member), *choice)] = float(answer)
        return table


def is_several(setting):
    return setting.value == t.EACH or isinstance(setting.value, t.Items)


def overridden(study, name, override):
    """The study under a hypothesis, which gives a constant or a single unknown a Number, another's Name or a Law."""
    if isinstance(override, t.Law):
        return replace(study, unknowns=tuple(replace(u, law=override) if u.name == name else u for u in study.unknowns))
    study = replace(study, unknowns=tuple(unknown for unknown in study.unknowns if unknown.name != name))
    return t.rewrite(study, lambda part: override if part == t.Name(name) else None)
