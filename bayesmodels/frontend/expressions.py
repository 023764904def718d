"""Resolves the names and calls in one expression."""

from dataclasses import field, replace

import numpy as np

from bayesmodels.catalog import FUNCTIONS, REDUCTIONS
from bayesmodels.catalog.choices import Listed
from bayesmodels.catalog.composite import Multinomial
from bayesmodels.catalog.counts import Bernoulli, Binomial
from bayesmodels.catalog.domains import BINARY, NUMBERS, REAL, Domain
from bayesmodels.catalog.functions import OTHER_NAMES
from bayesmodels.data.tables import fold
from bayesmodels.errors import InputError, Problems, listing, nearest, suggest
from bayesmodels.frontend.arithmetic import typed_apply
from bayesmodels.frontend.comparisons import comparison
from bayesmodels.frontend.dot import dot
from bayesmodels.frontend.indexing import indexed
from bayesmodels.frontend.integrals import integral
from bayesmodels.frontend.laws import find_family
from bayesmodels.frontend.literals import moment
from bayesmodels.frontend.reductions import reduction, scaled
from bayesmodels.frontend.scope import KNOWN_NUMBERS, Resolved, Scope, origin_of
from bayesmodels.frontend.settings import with_settings
from bayesmodels.frontend.substitute import entry_of
from bayesmodels.language import habits, syntax
from bayesmodels.language.syntax import COMPARISON, PRECEDENCE, Call, Node
from bayesmodels.language.text import to_text
from bayesmodels.model import expr as e
from bayesmodels.model.columns import As
from bayesmodels.model.expr import Const, Expr, Items, Ref, Type, apply, unwrap
from bayesmodels.model.plate_keys import ROWS_USED, Of, levels_of, rows_of
from bayesmodels.model.variables import Outcome
from bayesmodels.records import frozen

OF_ONE_COLUMN = ("center", "standardize", "hours")
CONNECTIVES = ("and", "or", "not")
TOTAL = "total"


@frozen()
class Expressions(Scope):
    _calls: dict[tuple[str, bool, frozenset[str], str], Expr] = field(default_factory=dict, compare=False)
    """A call that a table of answers repeats is resolved, and so computed, once."""

    def afresh(self) -> "Expressions":
        return replace(self, _calls={})

    def argument(self, node: Node, domain: Domain, role: str) -> Expr:
        """Of a distribution."""
        if isinstance(node, syntax.Name) and not self.is_known(node.name):
            raise self._unknown_name(node, domain)
        if domain is BINARY:
            return self._marker(node, role)
        if domain is not NUMBERS:
            return self.number(node)
        value = unwrap(self.value(node))
        if isinstance(value, Ref) and value.at.plate.kind is Of.ENTRIES and value.at.is_own:
            entries = range(len(self.names.entries[value.name]))
            return Items(tuple(entry_of(value.name, position) for position in entries), origin=origin_of(node))
        if not isinstance(value, Items) or not value.args or value.args[0].type is Type.LIST:
            raise InputError(f"`{to_text(node)}` is not a list of numbers.", "Write one as [a, b, c].", node.where)
        return self.value(node) if isinstance(node, syntax.Name) else value

    def _marker(self, node: Node, role: str) -> Expr:
        """A condition that marks some rows, which a fixed number cannot do."""
        if (value := self.value(node)).constant is None:
            return self.as_condition(value, origin_of(node), f"`{role}=`")
        limit = f"{value.constant:g}"
        fix = f"If {limit} is the limit, compare the outcome with it, as in {role}=(y == {limit})."
        self.names.doubt(f"`{role}=` takes a condition that marks the censored rows, not a number.", fix, node.where)
        return value

    def numbers(self, *nodes: Node) -> list[Expr]:
        problems, values = Problems(), []
        for node in nodes:
            with problems.gathering(node.where):
                values.append(self.as_number(self.value(node), origin_of(node)))
        if len(values) < len(nodes):
            raise InputError(problems.found)
        return values

    def value(self, node: Node) -> Expr:
        with self.names.deeper(1, node.where):
            return self._value(node)

    def _value(self, node: Node) -> Expr:
        match node:
            case Resolved():
                return node.expr
            case syntax.Number(value):
                return Const(value, origin=origin_of(node))
            case syntax.Name():
                return self._name(node)
            case syntax.Index():
                return self._index(node)
            case syntax.Vector():
                return self._list(node)
            case syntax.Unary(op) | syntax.Binary(op) if op in CONNECTIVES:
                conditions = [self.condition(part, f"`{op}`") for part in syntax.children(node)]
                return apply(op, *conditions, origin=origin_of(node))
            case syntax.Binary(op) if PRECEDENCE[op] == COMPARISON:
                return comparison(self, node)
            case syntax.Unary(op) | syntax.Binary(op):
                return typed_apply(self, op, self.numbers(*syntax.children(node)), origin_of(node))
            case Call():
                if (key := (to_text(node), self.in_reduction, self.over_levels, self.table)) not in self._calls:
                    self._calls[key] = self._call(node)
                return self._calls[key]
            case syntax.Text() if found := moment(node):
                return found
        fix = 'Text is compared with a column, as in (sex == "M"). An awkward column name goes in backticks.'
        raise InputError(f"the text {to_text(node)} is not a number.", fix, node.where)

    def _unknown_name(self, node: syntax.Name | syntax.Index, domain: Domain = REAL) -> InputError:
        if not self.names.is_complete:
            return InputError([])  # it may be declared on a line that could not be read
        columns = self.names.tables.get(self.table, self.names.columns).dataset.names
        hint = f"The columns are: {listing(columns, 20)}.\n" if columns else ""
        if match := nearest(node.name, [*self.names.all_names, *columns]):
            hint = f"Did you mean `{match}`?\n"
        if to_text(node) == "e":
            hint = "For e^x, write exp(x).\n"
        for table, its in self.names.tables.items():
            if node.name in its.dataset.names:
                fix = f"Use it inside a reduction over that table, as in mean({node.name}, over={table})."
                return InputError(f"`{node.name}` is a column of `{table}`, not of the data.", fix, node.where)
        for read in self.names.columns.dataset.tables:
            if sheet := read.elsewhere.get(fold(node.name)):
                fix = f"To join that sheet, list it under `data` too, as {sheet}."
                return InputError(f"`{node.name}` is a column of a sheet that is not read.", fix, node.where)
        if self.in_question:
            return InputError(f"`{node.name}` is not in the model or the data.", hint, node.where)
        example = f"{to_text(node)}: {example_prior(domain)}"
        hint += f"If it is a parameter, add a prior on the scale of your data, such as `{example}`."
        return InputError(f"`{node.name}` is not a column, and has no prior or definition.", hint, node.where)

    def _name(self, node: syntax.Name) -> Expr:
        if self.is_column(node.name):
            return self.column(node.name, origin_of(node))
        if self.names.declares(node.name):
            found = self.names.reference(node.name)
            return replace(found, origin=origin_of(node)) if isinstance(found, Ref) else found
        if node.name in KNOWN_NUMBERS:
            return Const(KNOWN_NUMBERS[node.name], origin=origin_of(node))
        raise self._unknown_name(node)

    def _index(self, node: syntax.Index) -> Expr:
        texts = [key.text for key in node.keys]
        for entry in (f"{node.name}[{','.join(order)}]" for order in (texts, texts[::-1])):
            if self.names.declares(entry):  # a share, a correlation or a pinned coefficient
                return self.names.reference(entry)
        if not (self.names.declares(node.name) or self.has_column(node.name)):
            raise self._unknown_name(node)
        return indexed(self, node)

    def _list(self, node: syntax.Vector) -> Expr:
        values = [self.value(item) for item in node.items]
        if not any(value.type is Type.LIST for value in values):
            return Items(tuple(map(self.as_number, values, map(origin_of, node.items))), origin=origin_of(node))
        if len({len(unwrap(value).inline) if value.type is Type.LIST else 0 for value in values}) > 1:
            raise InputError("the rows of this matrix differ in length.", "Give each the same entries.", node.where)
        return Items(tuple(values), origin=origin_of(node))

    def is_callable(self, name: str) -> bool:
        return self.names.declares(name) or OTHER_NAMES.get(name, name) in FUNCTIONS

    def _call(self, call: Call) -> Expr:
        name = OTHER_NAMES.get(call.name, call.name)
        if self.names.declares(call.name) and not call.args:
            return self._with_settings(call)
        if name == "dot":
            return dot(self, call)
        if name == "integral":
            return integral(self, call)
        if name not in (*FUNCTIONS, *REDUCTIONS, *OF_ONE_COLUMN):
            raise InputError(f"`{call.name}` is not a function.", self._call_advice(call), call.where)
        if name in REDUCTIONS and (len(call.args) == 1 or name not in FUNCTIONS):
            return reduction(self, name, call)
        arity = FUNCTIONS[name].arity if name in FUNCTIONS else 1
        if call.keywords or len(call.args) != arity:
            what = f"`{call.name}` takes {arity} unnamed {'argument' if arity == 1 else 'arguments'}."
            fix = f"Write {call.name}({', '.join('abc'[:arity])})."
            if name in OF_ONE_COLUMN and "by" in dict(call.keywords):
                fix = "Within groups, write x - mean(x, by=site), and divide by sd(x, by=site) to standardize."
            raise InputError(what, fix, call.where)
        if name == "hours":
            return self._hours(call)
        if name in OF_ONE_COLUMN:
            return scaled(self, call, by_sd=name == "standardize")
        if name == "where":
            args = [self.condition(call.args[0], f"`{call.name}`"), *self.numbers(*call.args[1:])]
            return typed_apply(self, name, args, origin_of(call))
        return typed_apply(self, name, self.numbers(*call.args), origin_of(call))

    def _hours(self, call: Call) -> Expr:
        if (time := self.value(call.args[0])).type is not Type.TIME:
            what = f"`hours` takes a time of day, and `{to_text(call.args[0])}` is {time.type.value}."
            raise InputError(what, "Dates count in days, so multiply their difference by 24.", call.where)
        return e.Named(time, origin=origin_of(call))

    def _call_advice(self, call: Call) -> str:
        if call.name in ("P", "Pr"):
            return "P(condition) must be a whole question. Inside an expression, the condition alone gives 0 or 1."
        if call.name == "differences":
            return "differences(...) gives several answers, so it can stand only in a question."
        if self.names.declares(call.name):
            return f"To set a column write {call.name}(age=3); to multiply write {call.name} * (...)."
        if advice := habits.FUNCTION_ADVICE.get(call.name):
            return advice
        if find_family(call.name):
            return "A distribution stands after `~`. Give the quantity a name and a prior of its own."
        functions = [name for name in FUNCTIONS if name.isidentifier() and name not in PRECEDENCE]
        return suggest(call.name, [*functions, *REDUCTIONS, *OF_ONE_COLUMN, "dot", "integral"], "functions")

    def _with_settings(self, call: Call) -> Expr:
        if call.name not in self.names.outcomes:
            body = self.names.reference(call.name)
            return with_settings(self, body, dict(call.keywords), call) if call.keywords else body
        if not self.in_question:
            fix = f"For the observed values, write `{call.name}` with no brackets."
            raise InputError("a new observation can be used only in a question or a decision.", fix, call.where)
        outcome = self.names.lookup(call.name)
        assert isinstance(outcome, Outcome)
        return self._observation(outcome, call)

    def _observation(self, outcome: Outcome, call: Call) -> Expr:
        law: Expr = outcome.law.uncensored
        written, pinned = dict(call.keywords), frozenset[str]()
        if isinstance(law, e.Law) and law.family is Multinomial and self._is_own_total(written, law):
            law = replace(law, arguments={**law.arguments, "n": self.number(written.pop(TOTAL))})
        if written:
            changed = with_settings(self, e.Named(law, plate=ROWS_USED), written, call)
            law, pinned = unwrap(changed), changed.pinned
        assert isinstance(law, e.Law)
        _check_fixed_arguments(law, call)
        settings = ", ".join(sorted(f"{name}={to_text(value).strip('"')}" for name, value in call.keywords))
        new: Expr = e.Replicate(outcome.name, law, settings, pinned=pinned, origin=origin_of(call))
        if self.in_reduction and not self._is_for_each_level(outcome, bool(written)):
            new = e.Lookup(self._row_of(outcome), new, origin=origin_of(call))  # one for each of the outcome's rows
        return self._typed_as_column(new, outcome)

    def _is_for_each_level(self, outcome: Outcome, has_settings: bool) -> bool:
        """As in `sum(y(year=5), over=site)`; and in `sum(y(), over=county)`, whether `y` is blank there or not."""
        if not self.over_levels or (outcome.indices and set(outcome.indices) != self.over_levels):
            return False
        has_lag = any(isinstance(node, e.IndexMap) and node.is_lag for node in e.walk(outcome.law, inline_only=True))
        return has_settings or not (outcome.condition or has_lag)

    def _is_own_total(self, written: dict[str, Node], law: e.Law) -> bool:
        """Whether a setting `total=` is the number of a Multinomial's trials, and no name that the model uses."""
        return TOTAL in written and TOTAL not in e.columns_in(law) and not self.names.declares(TOTAL)

    def _row_of(self, outcome: Outcome) -> e.IndexMap:
        name = outcome.columns[0]  # the classes of a Multinomial share their rows
        row: Expr = e.Column(name, As.ROW)
        if outcome.indices:  # the one row that stands for each level
            level = e.own_map(levels_of(*outcome.indices))
            row = e.Lookup(level, e.Reduce("min", row, rows_of(name), level))
        return e.IndexMap((row,), rows_of(name), may_miss=not self.in_setting)  # a setting leaves out no row

    def _typed_as_column(self, new: Expr, outcome: Outcome) -> Expr:
        column, columns = self.column(outcome.name), self.names.columns
        if column.type is Type.CONDITION and outcome.classes:
            return apply("-", new, Const(1), type=Type.CONDITION, like=outcome.name, origin=new.origin)
        if column.type is not Type.LABEL:
            kind: Type = column.type
            if _is_binary(outcome.law.inner):
                kind = Type.CONDITION
            elif kind is Type.CONDITION:  # a count whose observed values happen to be only 0 and 1
                kind = Type.NUMBER
            return replace(new, type=kind, like=outcome.name if kind is column.type else "")
        positions = np.arange(len(columns.labels(outcome.name)), dtype=float)
        values = positions + 1 if outcome.classes else columns.label_numbers(outcome.name)
        if values is None or not (outcome.classes or len(values) == 2 or issubclass(outcome.law.family, Listed)):
            return new
        return e.Recode(new, values, positions, type=Type.LABEL, like=outcome.name, origin=new.origin)


def _check_fixed_arguments(law: e.Law, call: Call) -> None:
    for part in e.laws_in(law, inline_only=True):
        for name, argument in part.arguments.items():
            if argument.constant is not None and not (domain := part.family.domain_of(name)).holds(argument.constant):
                what = f"the `{name}` of {part.family.name} must be {domain.words}, not {argument.constant:g}."
                raise InputError(what, f"Change the settings of `{to_text(call)}`.", call.where)


def _is_binary(law: e.Law) -> bool:
    return law.family is Bernoulli or (law.family is Binomial and law.arguments["n"].constant == 1)


def example_prior(domain: Domain) -> str:
    if domain.whole:
        return "Poisson(10)"
    if domain.upper == 1:
        return "Beta(1, 1)" if domain.lower == 0 else "Uniform(-1, 1)"
    return "HalfNormal(10)" if domain.lower == 0 else "Normal(0, 10)"
