"""Resolves a model's statements into unknowns, definitions and outcomes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayesmodels.catalog import LINKS, SCALES
from bayesmodels.catalog.bounded import VonMises
from bayesmodels.catalog.choices import Categorical, Choice, Ordered
from bayesmodels.catalog.composite import Rescaled
from bayesmodels.catalog.counts import Bernoulli, Binomial, DiscreteUniform
from bayesmodels.data.dataset import ROW
from bayesmodels.data.types import Kind
from bayesmodels.errors import InputError, Problems, listing, suggest
from bayesmodels.frontend import laws
from bayesmodels.frontend.chains import chain_key, is_chain, lags_itself, resolve_starts
from bayesmodels.frontend.classes import classes_of, count_classes
from bayesmodels.frontend.comparisons import order_advice
from bayesmodels.frontend.declarations import FIRST, Declarations
from bayesmodels.frontend.dot import dot_terms
from bayesmodels.frontend.expressions import Expressions
from bayesmodels.frontend.joint import joint_law, refuse_own_columns
from bayesmodels.frontend.placement import joined, placement
from bayesmodels.frontend.processes import is_zero, resolve_effects, resolve_function
from bayesmodels.frontend.scope import Declared, Names, origin_of
from bayesmodels.language.syntax import Call, Name, Statement
from bayesmodels.language.text import columns_text
from bayesmodels.model import expr as e
from bayesmodels.model.columns import Columns
from bayesmodels.model.expr import Const, Expr, Items, Law, Named, Origin, Ref, Type
from bayesmodels.model.plate_keys import SINGLE, PlateKey, entries_of, levels_of
from bayesmodels.model.variables import Outcome, Unknown

LARGEST_ANGLE_BELOW_A_HALF_TURN = 3.15
DEPTH_OF_A_STATEMENT = 3
CENTRES_AND_SPREADS = (("mean", "sd"), ("mean", "var"), ("loc", "scale"), ("meanlog", "sdlog"))


class Resolver(Names):
    """Each name is resolved when it is first needed, so statements may come in any order."""

    def __init__(
        self, declarations: Declarations, columns: Columns, tables: Mapping[str, Columns], strict: bool
    ) -> None:
        super().__init__(columns, tables, {}, {}, strict)
        self.declarations, self.statements = declarations, declarations.statements
        self.all_names, self.outcomes = list(self.statements), set(declarations.outcomes)
        indices = (s.index for s in self.statements.values() if s.index and all(map(self._is_index_name, s.index)))
        self.plates = list(dict.fromkeys(indices))
        self.collapsed: set[str] = set()
        """Group effects whose sd is pinned to 0, which leaves only their mean."""
        self._open: list[str] = []
        self._failed: set[str] = set()

    def resolve_all(self, problems: Problems) -> None:
        for name in self.statements:
            with problems.gathering():
                self.lookup(name)

    def declares(self, name: str) -> bool:
        return name in self.statements

    def reference(self, name: str) -> Expr:
        if not is_chain(name, self.declarations):
            return super().reference(name)
        # A chain refers to its own past, so what it is must be known before its statement is resolved.
        statement = self.statements[name]
        self._check_indices(statement)
        kind = Type.CONDITION if laws.bind(statement.right)[0] is Bernoulli else Type.NUMBER
        return Ref(e.own_map(chain_key(name, self.declarations)), name, type=kind)

    def lookup(self, name: str) -> Declared:
        if name in self.declared:
            return self.declared[name]
        statement = self.statements[name]
        if name in self._failed:
            raise InputError([])  # reported already
        if name in self._open:
            raise circle([*self._open[self._open.index(name) :], name], statement)
        self._open.append(name)
        try:
            with self.deeper(DEPTH_OF_A_STATEMENT, statement.where):
                self.declared[name] = self._resolve(statement)
        except InputError as error:
            self._failed.add(name)
            raise error.at(statement.where) from None
        finally:
            self._open.pop()
        return self.declared[name]

    def _resolve(self, statement: Statement) -> Declared:
        name = statement.name
        self._check_indices(statement)
        if name in self.declarations.starts and not is_chain(name, self.declarations):
            if statement.relation == "=" and lags_itself(statement):
                fix = "Make it an unknown, with the step's noise as its sd: x[year] ~ Normal(x[year - 1] + growth, s)."
                raise InputError(f"`{name}` is a definition, which cannot rest on its own past.", fix)
            kind = "an outcome" if name in self.outcomes else "a definition"
            fix = f"Choose within one statement, as in where({statement.index[-1]} == 1, a, b)."
            raise InputError(f"`{name}` is {kind}, and only an unknown can have a statement for one step.", fix)
        if name in self.outcomes:
            return self._outcome(statement)
        if statement.condition:
            fix = "To choose between values, write where(test, a, b)."
            raise InputError(f"`if` picks the rows of an outcome, and `{name}` is not a column.", fix)
        if name in self.declarations.functions:
            return self._function(statement)
        return self._definition(statement) if statement.relation == "=" else self._unknown(statement)

    def _is_index_name(self, name: str) -> bool:
        return name in self.columns.dataset or name in self.columns.shared

    def _check_indices(self, statement: Statement) -> None:
        dataset = self.columns.dataset
        if len(set(statement.index)) < len(statement.index):
            raise InputError(f"`{statement.name}` has one index twice.", "Name each once.")
        for index in statement.index:
            if not self._is_index_name(index):
                fix = suggest(index, dataset.names, "columns")
                if index in ("i", "j"):
                    fix = f"A statement holds for every row, so leave out `[{index}]`."
                    fix += " For one unknown a row, write `[row]`."
                elif index == ROW and dataset.size:
                    fix = "With `wide`, write `[site]` for a row of the sheet, or `[site, visit]` for a visit."
                elif index in self.declarations.statements:
                    name = statement.name
                    fix = f"List an unknown for each of its values 1, 2, ...: with {name} = [{name}1, {name}2],"
                    fix += f" {name}[{index}] picks one."
                elif index == FIRST:
                    fix = f"Add a statement for the later steps, which rests on {statement.name}[year - 1]."
                raise InputError(f"the index `{index}` is not a column of the data.", fix)
            if not self.columns.labels(index):
                raise InputError(f"the index `{index}` is blank in every row.", "Fill it in.")

    def _definition(self, statement: Statement) -> Named:
        scope, name, right = Expressions(self), statement.name, statement.right
        if isinstance(right, Call) and laws.find_family(right.name) and not scope.is_callable(right.name):
            fix = f"Write `{name} ~ ...` under `model`, or put it under `priors`."
            raise InputError(f"`{name}` is set equal to a distribution.", fix)
        if statement.link and statement.link not in LINKS:
            raise InputError(f"`{statement.link}` is not a link.", suggest(statement.link, LINKS, "links"))
        body = e.apply(LINKS[statement.link], scope.number(right)) if statement.link else scope.value(right)
        named = Named(body, name, type=body.type, like=body.like, origin=Origin(name, right.where))
        if statement.index and body.type is not Type.LIST and self._keeps_to_its_index(statement, body):
            return replace(named, body=replace(named, name="", plate=levels_of(*statement.index)))
        return named if statement.part_of else replace(named, plate=self._plate_from_use(name, body))

    def _function(self, statement: Statement) -> Named:
        name, family = statement.name, laws.process_in(statement.right)
        assert family
        if statement.link:
            other = "g" if name == "f" else "f"
            fix = f"Write `{statement.link}({name}) = {other}`, and give `{other}` the prior."
            raise InputError(f"{family.name} takes no link.", fix)
        body = resolve_function(statement, family, Expressions(self))
        return Named(body, name, self._plate_from_use(name, body), origin=Origin(name, statement.right.where))

    def _keeps_to_its_index(self, statement: Statement, body: Expr) -> bool:
        """False only in a saved fit, where the index then has no effect, as it had none when it was fitted."""
        name, index, target = statement.name, statement.index, f"{statement.name}[{listing(statement.index)}]"
        for use in sorted(body.uses):
            if not self.columns.is_constant_within(use, index):
                what = f"`{target}` has one value for each {listing(index)}, but `{use.column}` varies within one."
                self.doubt(what, f"Leave out the index, or take mean(..., by={index[0]}).", statement.where)
                return False
        for node in e.walk(body, inline_only=True):
            if isinstance(node, e.Lookup) and isinstance(whole := node.body, e.Reduce) and not body.uses:
                if whole.by.plate.is_single and whole.plate.indices != index:
                    what = f"`{whole.text}` runs over all the data, so `{target}` would be the same everywhere."
                    by = columns_text(index)
                    self.doubt(what, f"For each one's own, write {name} = {whole.text[:-1]}, by={by}).", whole.where)
        return True

    def _plate_from_use(self, name: str, body: Expr) -> PlateKey | None:
        """A definition that a group's prior uses belongs to the group, and one that an outcome uses to its rows."""
        if body.constant is not None or body.type is Type.LIST:
            return None
        users = self.declarations.users.get(name, [])
        groups = [self.statements[user].index for user in users if user not in self.outcomes]
        groups = [indices for group in groups if group in self.plates for indices in self._within_chain(group)]
        settled = [g for g in groups if all(self.columns.is_constant_within(use, g) for use in body.uses)]
        if settled:
            coarsest = (own for own in settled if not any(self._is_finer(own, other) for other in settled))
            return levels_of(*next(coarsest, settled[0]))
        found = placement(body, self)
        return found.plate if found.coarser and self.outcomes.intersection(users) else None

    def _is_finer(self, indices: tuple[str, ...], others: tuple[str, ...]) -> bool:
        return set(joined([indices, others], self).indices) == set(indices) != set(others)

    def _within_chain(self, indices: tuple[str, ...]) -> list[tuple[str, ...]]:
        """What does not change along a clock belongs to the group, and what is the same for all groups to the step."""
        group = tuple(index for index in indices if index not in self.columns.clocks)
        steps = tuple(index for index in indices if index in self.columns.clocks)
        return [group, steps, indices] if group and steps else [indices]

    def _unknown(self, statement: Statement) -> Unknown | Named:
        name, scope = statement.name, Expressions(self)
        if statement.link:
            fix = suggest(name, self.columns.dataset.names)
            fix = fix or f"Write `{statement.link}({name}) = x`, and give `x` the prior."
            raise InputError(f"`{name}` is not a column, and only an outcome can be put on another scale.", fix)
        if family := laws.process_in(statement.right):
            if isinstance(effects := resolve_effects(statement, family, scope), Named):
                self.collapsed.add(name)
            return effects
        law = laws.resolve_law(statement.right, scope.argument)
        labels, ordered = self._entries(name)
        key = levels_of(*statement.index)
        if labels is not None:
            if statement.index:
                what = f"`{name}` is a list of coefficients or cutpoints, so it cannot be indexed too."
                raise InputError(what, "Leave out its index.")
            self.entries[name], key = labels, entries_of(name)
        unknown = Unknown(name, law, key, statement.where, type_under(law), ordered, statement.part_of)
        if is_chain(name, self.declarations):
            starts = resolve_starts(name, self.declarations, scope)
            return replace(unknown, key=chain_key(name, self.declarations), starts=starts)
        if key != SINGLE and (centre := _centre_without_spread(law)):
            self.collapsed.add(name)
            return Named(Named(centre, plate=key), name, origin=Origin(name, statement.where))
        return unknown

    def _entries(self, name: str) -> tuple[list[str] | None, bool]:
        """The labels of `name` if it is used as `dot` coefficients or as cutpoints, and whether as cutpoints."""
        pinned = [label for owner, label in self.declarations.pins if owner == name]
        for statement, call in self.declarations.calls_on[name]:
            if call.name == "dot" and call.args[:1] == (Name(name),):
                labels = dot_terms(Expressions(self), call)
                if stray := [label for label in pinned if label not in labels]:
                    raise InputError(
                        f"`{name}` has no entry `{stray[0]}` to pin.", suggest(stray[0], labels, "entries")
                    )
                return [label for label in labels if label not in pinned], False
            if laws.find_family(call.name) is Ordered and statement.name in self.outcomes:
                if laws.bind(call)[1].get("cutpoints") == Name(name):
                    return [str(k) for k in range(1, count_classes(self.columns.dataset[statement.name]))], True
        return None, False

    def _outcome(self, statement: Statement) -> Outcome:
        name, scope = statement.name, Expressions(self)
        law, value, classes = (*joint_law(scope, statement), ()) if statement.together else self._own_law(statement)
        condition = scope.condition(statement.condition, "`if`") if statement.condition else None
        if condition and not condition.is_data:
            fix = "To switch on an unknown, put it in the arguments, as in Bernoulli(z * p)."
            raise condition.error("`if` picks rows by the data, so it can hold no unknown.", fix)
        return Outcome(
            name, law, value, self._indices_of(name), statement.where, classes, condition, statement.together
        )

    def _indices_of(self, outcome: str) -> tuple[str, ...]:
        index = self.statements[outcome].index
        return index if index not in ((), (ROW,)) else self.columns.dataset[outcome].key

    def has_index(self, outcome: str) -> bool:
        return bool(self._indices_of(outcome))

    def _own_law(self, statement: Statement) -> tuple[Law, Expr, tuple[str, ...]]:
        """Of an outcome that is one column: its law, its value and its classes."""
        name, column, scope = statement.name, self.columns.dataset[statement.name], Expressions(self)
        law = laws.resolve_law(statement.right, scope.argument)
        classes: tuple[str, ...] = ()
        if law.family in (Ordered, Categorical):
            law, classes = self._with_classes(name, law)
        if column.kind is Kind.TIME and not classes:
            fix = "Add a column of the hours since midnight, and model that. For VonMises, give it as an angle."
            raise InputError(f"`{name}` is a time of day, which cannot be an outcome.", fix)
        if statement.link and statement.link not in SCALES:
            raise InputError(f"an outcome cannot be on a `{statement.link}` scale.", f"Use {listing(SCALES)}.")
        written = Origin(name, statement.where)
        value = e.apply("+", e.level_of(name), Const(1)) if classes else scope.as_number(scope.column(name), written)
        if law.family is VonMises:  # new angles are given on the same turn of the circle as the data
            start = 0.0 if np.any(column.numbers > LARGEST_ANGLE_BELOW_A_HALF_TURN) else -np.pi
            law = replace(law, fixed={"start": start})
        if statement.link:
            law = Law(Rescaled, {"dist": law}, fixed={"scale": statement.link}, origin=origin_of(statement.right))
        refuse_own_columns(law.inner, (name,))
        _check_limits(name, law)
        return law, value, classes

    def _with_classes(self, name: str, law: Law) -> tuple[Law, tuple[str, ...]]:
        column = self.columns.dataset[name]
        (listed,) = (argument for argument in map(e.unwrap, law.inline) if isinstance(argument, Items))
        size, classes = len(listed.args) + (law.family is Ordered), classes_of(column)
        labels, numbers = classes.labels, classes.numbers
        if numbers and len(labels) < size and not column.type.levels and {*numbers} <= {*range(1, size + 1)}:
            return law, ()
        if len(labels) != size:
            what = f"`{name}` has {len(labels)} classes ({listing(labels)}), but its distribution has {size}."
            raise InputError(what, "To count a class that nobody chose, list all as `levels` under `columns`.")
        if numbers:
            return replace(law, fixed={"classes": numbers}), ()
        if law.family is Ordered and not column.type.levels:
            raise InputError(f"the order of the classes of `{name}` is not known.", order_advice(name, labels))
        return law, tuple(labels)


def _centre_without_spread(law: Law) -> Expr | None:
    """What is left of group effects when `tau: 0` pins their spread."""
    for centre, spread in CENTRES_AND_SPREADS:
        if {centre, spread} <= law.arguments.keys():
            if not isinstance(law.arguments[spread], Const) and is_zero(law.arguments[spread]):
                return e.apply("exp", law.arguments[centre]) if centre == "meanlog" else law.arguments[centre]
    return None


def _check_limits(outcome: str, law: Law) -> None:
    for part in e.laws_in(law, inline_only=True):
        for name, limit in part.limits.items():
            mark = part.arguments.get(side := laws.LIMITS[name])
            if mark is None:
                raise limit.error(f"`{name}=` has no effect without `{side}=`.", "Give both, or neither.")
            if outcome in e.columns_in(mark):
                raise limit.error(f"`{mark.text}` gives the limit already.", f"Leave out `{name}=`.")


def type_under(law: Law) -> Type:
    """An unknown that can only be 0 or 1 is a condition."""
    fixed = {name: argument.constant for name, argument in law.arguments.items()}
    is_binary = (
        law.inner.family is Bernoulli
        or (law.family is Binomial and fixed["n"] == 1)
        or (law.family is DiscreteUniform and (fixed["lower"], fixed["upper"]) == (0, 1))
        or (law.family is Choice and {v.constant for v in e.unwrap(law.arguments["values"]).inline} <= {0, 1})
    )
    return Type.CONDITION if is_binary else Type.NUMBER


def circle(names: list[str], statement: Statement) -> InputError:
    path = " needs ".join(f"`{name}`" for name in names)
    fix = "Use a new name, or remove one."
    if statement.relation == "=" and statement.index:
        fix += "\nA definition cannot rest on its own past. Only an unknown, declared with `~`, can."
    return InputError(f"these statements go in a circle: {path}.", fix, statement.where)
