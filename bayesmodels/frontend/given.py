"""What a setting gives a column, as in `age=3`, `tree=oak`, `site=new` or `x=x + 1`: as a level, and as a number."""

import math
import zlib

import numpy as np

from bayesmodels.data.doubts import SAME_BUT_FOR_ROUNDING
from bayesmodels.data.labels import spelling
from bayesmodels.errors import InputError, suggest
from bayesmodels.frontend.arithmetic import common_type
from bayesmodels.frontend.comparisons import recoded_label
from bayesmodels.frontend.declarations import FIRST
from bayesmodels.frontend.literals import EACH, NEW, label_text, moment
from bayesmodels.frontend.scope import Resolved, Scope, origin_of
from bayesmodels.frontend.steps import first_step
from bayesmodels.frontend.substitute import from_level
from bayesmodels.frontend.zones import check_one_clock
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Call, Key, Name, Node
from bayesmodels.language.text import number_text, to_text
from bayesmodels.model import expr as e
from bayesmodels.model.columns import Columns
from bayesmodels.model.expr import Column, Const, Expr, Type
from bayesmodels.records import frozen

TYPED_DIGITS = 10


@frozen()
class Given:
    scope: Scope
    name: str
    node: Node

    def level(self, is_also_a_number: bool = False) -> Expr:
        """A position among the column's labels. One past their end is a level that the fit does not have."""
        raise NotImplementedError

    def number(self, column: Column) -> Expr:
        raise NotImplementedError

    @property
    def is_one_value(self) -> bool:
        return True

    def _at(self, position: int, label: str = "") -> Const:
        """An unseen level is known by its text, so `label` gives the one spelling of it."""
        origin = e.Origin(label or label_text(self.node) or to_text(self.node), self.node.where)
        return Const(position, type=Type.LABEL, like=self.name, origin=origin)

    @property
    def _columns(self) -> Columns:
        """Those whose labels it can take. A table may add groups, but another label would pass for the reference."""
        names = self.scope.names
        is_closed = names.strict and self.name in names.columns.dataset and not names.is_index(self.name)
        return names.columns if is_closed else self.scope.columns_for(self.name)

    @property
    def _is_group(self) -> bool:
        names = self.scope.names
        return names.is_index(self.name) and self.name not in names.columns.clocks


def given_to(scope: Scope, name: str, node: Node) -> Given:
    if isinstance(node, syntax.Vector) or _is_keyword(scope, name, node, EACH):
        what = f"`{name}={to_text(node)}` gives several answers, so it can stand only in a question."
        raise InputError(what, "Give one value here.", node.where)
    if _is_keyword(scope, name, node, NEW):
        return _New(scope, name, node)
    if node == Name(FIRST) and name in scope.names.columns.clocks:
        return _Typed(scope, name, node, scope.names.columns.labels(name)[first_step(scope, name, node)])
    if isinstance(node, Call) and _chooses_labels(scope, name, node):
        then, otherwise = (given_to(scope, name, option) for option in node.args[1:])
        return _Chosen(scope, name, node, scope.condition(node.args[0], "`where`"), then, otherwise)
    if (text := label_text(node)) is not None and not isinstance(node, Resolved):
        if not (isinstance(node, Name) and scope.is_known(text)):
            return _Typed(scope, name, node, text)
        if _has_label(scope, name, text):  # it wins over an unknown of the same name, as in mu(plot=a)
            scope.check_label(node, name)
            return _Typed(scope, name, node, text)
    value = scope.value(node)
    number = scope.names.fixed_value(value) if scope.names.is_index(name) else value.constant  # as in year=max(year)
    if number is not None and value.type in (Type.NUMBER, Type.CONDITION):
        return _Typed(scope, name, node, number_text(_as_typed(number)))
    return _Computed(scope, name, node, value)


def _as_typed(number: float) -> float:
    """0.1 * 3 is meant to be the level or the limit 0.3, which it misses by a rounding error."""
    short = float(f"{number:.{TYPED_DIGITS}g}")
    return short if math.isclose(short, number, rel_tol=SAME_BUT_FOR_ROUNDING) else number


def _is_keyword(scope: Scope, name: str, node: Node, word: str) -> bool:
    return node in (Name(word), Key(word)) and not _has_label(scope, name, word)


def _chooses_labels(scope: Scope, name: str, call: Call) -> bool:
    """Any other `where` chooses between numbers."""
    if call.name != "where" or len(call.args) != 3 or call.keywords:
        return False
    if scope.column(name).type is Type.LABEL and scope.columns_for(name).label_numbers(name) is None:
        return True
    words = (label_text(option) or "" for option in call.args[1:] if isinstance(option, Name | syntax.Text))
    return any(_has_label(scope, name, word) for word in words)


def _has_label(scope: Scope, name: str, text: str) -> bool:
    return scope.column(name).type in (Type.LABEL, Type.CONDITION) and text in scope.columns_for(name).labels(name)


class _New(Given):
    def level(self, is_also_a_number: bool = False) -> Expr:
        if not self._is_group:
            raise self._refusal()
        return self._at(len(self.scope.columns_for(self.name).labels(self.name)))

    def number(self, column: Column) -> Expr:
        raise self._refusal()

    def _refusal(self) -> InputError:
        fix = "Set it to a value like those in the data. `new` is for a column that is used only as an index."
        return InputError(f"`{self.name}` cannot be set to `{NEW}` here.", fix, self.node.where)


@frozen()
class _Typed(Given):
    """Text, which is read as the column's cells are."""

    text: str

    def level(self, is_also_a_number: bool = False) -> Expr:
        name, text, columns = self.name, self.text, self._columns
        labels = columns.labels(name)
        if (position := columns.find_label(name, text)) is not None:
            return self._at(position, labels[position])
        if columns.counts_steps(name) and text.isdecimal() and int(text) > int(labels[-1]):
            return self._at(int(text) - int(labels[0]))
        if self.scope.names.is_relative(name, text):
            return self._at(len(labels) + 1 + zlib.crc32(spelling(text).encode()))
        if self._is_group and is_also_a_number and self.scope.column(name).type is not Type.LABEL:
            # Next year, beside a trend, is no slip of the pen. Each such number is a new group of its own.
            return self._at(len(labels) + 1 + zlib.crc32(repr(self._read()).encode()), number_text(self._read()))
        fix = suggest(text, labels, "levels")
        if self._is_group:
            fix += f"\nFor a level that is not in the data, set `{name}=new`."
        elif name in columns.clocks and not columns.counts_steps(name):
            fix += "\nA clock with `levels` ends at the last. To go further, add a level, or lag a column of 1, 2, 3."
        raise InputError(f"`{name}` has no level `{text}`.", fix, self.node.where)

    def number(self, column: Column) -> Expr:
        value, kind = self._read(), column.type
        if kind is Type.CONDITION and value not in (0, 1):
            kind = Type.NUMBER
            if not 0 < value < 1 and self.scope.is_yes_or_no(self.name):
                what = f"`{self.name}` is yes or no, so it cannot be {self.text}."
                self.scope.names.doubt(what, "Set it to yes, to no, or to a share between 0 and 1.", self.node.where)
        return Const(value, type=kind, origin=origin_of(self.node))

    def _read(self) -> float:
        kind = self.scope.column(self.name).type
        if isinstance(self.node, syntax.Text):
            if (found := moment(self.node)) and found.type is kind:
                check_one_clock(self.scope, [self.scope.column(self.name), found], self.node.where)
                return found.value
        elif kind in (Type.NUMBER, Type.CONDITION) and self.text.lstrip("-")[:1] in "0123456789.":
            return float(self.text)  # a config has decimal points, whatever the data file has
        try:
            return self.scope.columns_for(self.name).dataset[self.name].number_of(self.text)
        except InputError as error:
            raise error.at(self.node.where) from None


@frozen()
class _Chosen(Given):
    """As in `cover=where(slope > 20, forest, cover)`."""

    condition: Expr
    then: Given
    otherwise: Given

    @property
    def is_one_value(self) -> bool:
        return not self.condition.uses and self.then.is_one_value and self.otherwise.is_one_value

    def level(self, is_also_a_number: bool = False) -> Expr:
        options, count = [self.then.level(), self.otherwise.level()], len(self.scope.names.columns.labels(self.name))
        if not self.condition.is_data or any((option.constant or 0) >= count for option in options):
            what = f"`where` can choose only among the fitted labels of `{self.name}`, and only by the data."
            raise InputError(what, "Choose between two answers, as in where(x > 0, mu(a=b), mu).", self.node.where)
        return e.apply("where", self.condition, *options, type=Type.LABEL, like=self.name, origin=origin_of(self.node))

    def number(self, column: Column) -> Expr:
        options = [self.then.number(column), self.otherwise.number(column)]
        return e.apply("where", self.condition, *options, type=common_type(options), origin=origin_of(self.node))


@frozen()
class _Computed(Given):
    value: Expr

    @property
    def is_one_value(self) -> bool:
        return not self.value.uses

    def level(self, is_also_a_number: bool = False) -> Expr:
        name, value, columns = self.name, self.value, self.scope.names.columns
        if value.is_data and value.type is Type.LABEL:
            if columns.index_of(value.like) == columns.index_of(name):
                return value
            return self._among_own_labels()
        if value.is_data and columns.counts_steps(name):
            return e.apply("-", value, Const(int(columns.labels(name)[0])), type=Type.LABEL, like=name)
        if value.is_data and (numbers := columns.label_numbers(name)) is not None:
            value = e.Among(value, allowed=numbers, picks=f"level of `{name}`", origin=origin_of(self.node))
            return e.Recode(value, numbers, np.arange(len(numbers), dtype=float), -1, type=Type.LABEL, like=name)
        what = f"`{name}` holds labels, so it must be set to one."
        raise InputError(what, "If this is a label, put it in quotes.", self.node.where)

    def _among_own_labels(self) -> Expr:
        """A label that the column does not have would pass for its reference level."""
        recoded, labels = recoded_label(self.scope, self.value, self.name), self._columns.labels(self.name)
        if len(strange := np.flatnonzero((recoded.values < 0) | (recoded.values >= len(labels)))):
            label = self.scope.columns_for(self.value.like).labels(self.value.like)[strange[0]]
            fix = suggest(label, labels, "levels")
            raise InputError(f"`{self.name}` has no level `{label}`, as `{self.value.like}` has.", fix, self.node.where)
        return recoded

    def number(self, column: Column) -> Expr:
        value = self.value
        if value.type is Type.LABEL:
            if self.scope.column(self.name).type is Type.LABEL:
                return from_level(column, self.level(), self.scope.names.columns)
            value = self.scope.as_number(value, origin_of(self.node))
        has_moment = bool({Type.DATE, Type.TIME} & {column.type, value.type})
        if value.type is Type.LIST or (has_moment and value.is_data and column.type is not value.type):
            what = f"`{self.name}` is {column.type.value}, and `{to_text(self.node)}` is {value.type.value}."
            raise InputError(what, "Set it to a value like those in the data.", self.node.where)
        return value
