"""Resolves comparisons: of numbers, of dates and times, and of labels, as in `sex == "M"` or `rating() >= good`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesmodels.catalog import FUNCTIONS
from bayesmodels.catalog.functions import COMPARISONS
from bayesmodels.data.doubts import SAME_BUT_FOR_ROUNDING
from bayesmodels.data.types import Kind
from bayesmodels.errors import InputError, listing, suggest
from bayesmodels.frontend.literals import label_text, moment
from bayesmodels.frontend.scope import Resolved, Scope, origin_of
from bayesmodels.frontend.zones import check_one_clock
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Binary, Name, Node
from bayesmodels.language.text import number_text
from bayesmodels.model.expr import Apply, Column, Const, Expr, Recode, Type, apply, level_of, unwrap
from bayesmodels.records import frozen

EQUALITY = ("==", "!=")


@frozen()
class _Side:
    value: Expr
    node: Node

    def as_number(self, scope: Scope) -> Expr:
        return scope.as_number(self.value, origin_of(self.node))


def comparison(scope: Scope, test: Binary) -> Expr:
    is_swapped = _is_subject(scope, test.right, beside=test.left)
    first, second = (test.right, test.left) if is_swapped else (test.left, test.right)
    subject = _Side(scope.value(first), first)
    sides = _with_label(scope, subject.value, second, test)
    if sides is None:
        sides = _of_values(scope, subject, _Side(scope.value(second), second), test)
    resolved = apply(test.op, *(sides[::-1] if is_swapped else sides), origin=origin_of(test))
    if doubt := near_miss(resolved, lambda name: scope.columns_for(name).dataset[name].numbers):
        scope.names.doubt(*doubt, test.where)
    return resolved


def _is_subject(scope: Scope, node: Node, beside: Node) -> bool:
    """Whether a word is a label depends on what it stands beside, so that side is resolved first."""
    if _is_literal(scope, beside) and not _is_literal(scope, node):
        return True
    return _is_label_of(scope, beside, node) and not _is_label_of(scope, node, beside)


def _is_literal(scope: Scope, node: Node) -> bool:
    if isinstance(node, Name):
        return not (isinstance(node, Resolved) or scope.is_known(node.name))
    return label_text(node) is not None


def _is_label_of(scope: Scope, word: Node, other: Node) -> bool:
    if not (isinstance(word, Name) and isinstance(other, Name | syntax.Call) and scope.is_column(other.name)):
        return False
    return scope.column(other.name).type is Type.LABEL and word.name in scope.columns_for(other.name).labels(other.name)


def _with_label(scope: Scope, subject: Expr, other: Node, test: Binary) -> tuple[Expr, Expr] | None:
    """Both sides, if `other` is one of the subject's labels. None if it is a value in its own right."""
    name, text = subject.like, label_text(other)
    if not name or text is None or isinstance(other, Resolved):
        return None
    columns, is_word = scope.columns_for(name), isinstance(other, Name | syntax.Text)
    if isinstance(other, Name) and scope.is_known(text):
        if subject.type not in (Type.LABEL, Type.CONDITION) or text not in columns.labels(name):
            return None
        scope.check_label(other, name)
    if subject.type is Type.LABEL:
        is_label = is_word or columns.find_label(name, text) is not None
        return (subject, _label(scope, name, text, other, test)) if is_label else None
    if isinstance(other, syntax.Text) and subject.type in (Type.DATE, Type.TIME) and moment(other):
        return None
    if test.op in EQUALITY and _is_numbered_level(scope, subject, other, text):
        return replace(level_of(name), origin=subject.origin), _label(scope, name, text, other, test)
    if isinstance(other, syntax.Text) or (isinstance(other, Name) and subject.type is Type.CONDITION):
        try:
            return subject, Const(columns.dataset[name].number_of(text), origin=origin_of(other))
        except InputError as error:
            raise error.at(other.where) from None
    return None


def _is_numbered_level(scope: Scope, subject: Expr, other: Node, text: str) -> bool:
    """Numbered levels are labels too: plot 1.10 is not plot 1.1, and a new plot has no number."""
    if not isinstance(subject, Column) or subject.type is not Type.NUMBER:
        return False
    if isinstance(other, syntax.Text):
        return True
    may_be_level = isinstance(other, Name) or scope.names.is_index(subject.like)
    return may_be_level and scope.columns_for(subject.like).find_label(subject.like, text) is not None


def _label(scope: Scope, name: str, text: str, written: Node, test: Binary) -> Const:
    columns = scope.columns_for(name)
    if (position := columns.find_label(name, text)) is None:
        raise InputError(f"`{name}` is never `{text}`.", suggest(text, columns.labels(name), "values"), written.where)
    _check_order(scope, name, test)
    return Const(position, type=Type.LABEL, like=name, origin=origin_of(written))


def _check_order(scope: Scope, name: str, test: Binary) -> None:
    columns = scope.columns_for(name)
    if test.op not in EQUALITY and not (name in columns.dataset and columns.dataset[name].type.levels):
        fix = order_advice(name, columns.labels(name))
        raise InputError(f"the labels of `{name}` have no order.", fix, test.where)


def _of_values(scope: Scope, a: _Side, b: _Side, test: Binary) -> tuple[Expr, Expr]:
    match a.value.type, b.value.type:
        case Type.LABEL, Type.LABEL:
            return a.value, _in_labels_of(scope, a.value.like, b.value, test)
        case Type.LABEL, _:
            return _label_and_number(scope, a, b, test)
        case _, Type.LABEL:
            return _label_and_number(scope, b, a, test)[::-1]
        case Type.TIME, Type.TIME:
            return a.value, b.value
    check_one_clock(scope, [a.value, b.value], test.where, is_compared=True)
    for one, other in ((a.value, b.value), (b.value, a.value)):
        if one.type is Type.DATE:
            _check_beside_date(scope, one, other, test)
        elif isinstance(one, Column) and other.constant not in (None, 0, 1) and test.op in EQUALITY:
            if scope.is_yes_or_no(one.name):
                fix = suggest("", scope.columns_for(one.name).labels(one.name), "values")
                scope.names.doubt(f"`{one.name}` is never `{other.text}`.", fix, test.where)
    return a.as_number(scope), b.as_number(scope)


def near_miss(test: Expr, numbers_of: Callable[[str], np.ndarray]) -> tuple[str, str] | None:
    """What is wrong, and the fix, if cells fail or pass a test only because they are not quite what they seem."""
    if not (isinstance(test, Apply) and test.function in COMPARISONS):
        return None
    left, right = test.args
    column, other = (left, right) if isinstance(left, Column) else (right, left)
    if not (isinstance(column, Column) and column.type in (Type.NUMBER, Type.DATE) and (limit := other.constant)):
        return None
    numbers, compare = numbers_of(column.name), FUNCTIONS[test.function].apply
    is_whole_day = column.type is Type.DATE and limit.is_integer() and ":" not in other.text
    near = numbers[np.floor(numbers) == limit if is_whole_day else np.isclose(numbers, limit, SAME_BUT_FOR_ROUNDING, 0)]
    astray = near[(compare(near, limit) if column is left else compare(limit, near)) != compare(limit, limit)]
    if len(astray) and is_whole_day:
        what = f"`{column.name}` has times on {other.text}, so that could mean the start of the day or its end."
        return what, "Use >= or <, which compare with the start of a day."
    if len(astray) and column.type is Type.NUMBER:
        what = f"`{column.name}` holds {astray[0]}, which misses {number_text(limit)} only by a rounding error."
        return what, "Round the column."
    return None


def _check_beside_date(scope: Scope, date: Expr, other: Expr, test: Binary) -> None:
    """An unknown, such as a change point, may stand beside a date. A number from the data or the config may not."""
    if other.type is not Type.DATE and other.is_data:
        what = f"this compares a date with {other.type.value}."
        scope.names.doubt(what, "Write a date as 2024-03-31, or subtract a date to get days.", test.where)
    has_times = bool(date.like) and scope.columns_for(date.like).dataset[date.like].kind is Kind.TIMESTAMP
    if has_times and test.op in EQUALITY and other.constant is not None and other.constant.is_integer():
        fix = f"For the whole day, test both its ends, as in 2024-03-31 <= {date.like} < 2024-04-01."
        scope.names.doubt(f"`{date.like}` has times of day, so it equals a date only at midnight.", fix, test.where)


def _label_and_number(scope: Scope, label: _Side, number: _Side, test: Binary) -> tuple[Expr, Expr]:
    name, value = label.value.like, number.value
    columns = scope.columns_for(name)
    labels = columns.labels(name)
    is_pair, are_numerals = len(labels) == 2, all(map(_is_numeral, labels))
    if are_numerals and value.constant is not None:
        text = number_text(value.constant)
        if is_pair or test.op in EQUALITY or columns.find_label(name, text) is not None:
            return label.value, _label(scope, name, text, number.node, test)
    if is_pair and value.constant not in (None, 0, 1):
        raise InputError(f"`{name}` is never `{value.text}`.", suggest("", labels, "values"), number.node.where)
    if is_pair and are_numerals and labels != ["0", "1"] and isinstance(unwrap(value), Column):
        what = f"as a number `{name}` is 0 or 1, not {' or '.join(labels)}."
        scope.names.doubt(what, f"Give `{value.text}` the same `levels`.", test.where)
    numbers = columns.label_numbers(name)
    if test.op not in EQUALITY and numbers is not None and np.any(np.diff(numbers) < 0):
        what = f"the `levels` of `{name}` do not rise, so `{value.text}` has no place in their order."
        scope.names.doubt(what, f"Compare it with one of them: {listing(labels)}.", test.where)
    return label.as_number(scope), number.as_number(scope)


def _is_numeral(text: str) -> bool:
    return text.lstrip("+-").replace(".", "", 1).isdecimal()


def _in_labels_of(scope: Scope, name: str, other: Expr, test: Binary) -> Expr:
    """`other` as positions among the labels of `name`, so that labels are compared and not their codes."""
    ours, theirs = (scope.columns_for(column).labels(column) for column in (name, other.like))
    _check_order(scope, name, test)
    if ours == theirs:
        return other
    recoded = recoded_label(scope, other, name)
    if np.all(recoded.values < 0):
        what = f"`{name}` and `{other.like}` have no label in common."
        scope.names.doubt(what, f"They have {listing(ours, 4)} and {listing(theirs, 4)}.", test.where)
    its_data = scope.columns_for(other.like).dataset
    has_own_order = other.like in its_data and bool(its_data[other.like].type.levels)
    is_in_order = np.all(recoded.values >= 0) and not (has_own_order and np.any(np.diff(recoded.values) < 0))
    if test.op not in EQUALITY and not is_in_order:
        what = f"`{name}` and `{other.like}` do not have their labels in one order."
        raise InputError(what, "Give them the same `levels` under `columns`.", test.where)
    return recoded


def recoded_label(scope: Scope, label: Expr, name: str) -> Recode:
    """The same label as a position among those of the column `name`, or -1."""
    theirs, columns = scope.columns_for(label.like).labels(label.like), scope.columns_for(name)
    position_of = {text: position for position, text in enumerate(columns.labels(name))}
    found = [position_of[text] if text in position_of else columns.find_label(name, text) for text in theirs]
    positions = np.array([-1 if position is None else position for position in found], dtype=float)
    keys = np.arange(len(theirs), dtype=float)
    return Recode(label, keys, positions, otherwise=-1, type=Type.LABEL, like=name, origin=label.origin)


def order_advice(name: str, labels: list[str]) -> str:
    return f"Under `columns`, write `{name}: {{levels: [lowest, ..., highest]}}`. They are: {listing(labels)}."
