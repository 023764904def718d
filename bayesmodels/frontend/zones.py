"""Refuses a time with an offset, which is moved to UTC, beside one that names no zone."""

from collections.abc import Iterator
from itertools import product

from bayesmodels.data.column import Column
from bayesmodels.errors import Where
from bayesmodels.frontend.literals import ZONED
from bayesmodels.frontend.scope import Scope
from bayesmodels.model import expr as e
from bayesmodels.model.expr import Const, Expr, Type, walk


def check_one_clock(scope: Scope, sides: list[Expr], where: Where | None, is_compared: bool = False) -> None:
    if len(sides) < 2 or not all(side.type is Type.DATE for side in sides):
        return
    columns = [column for side in sides for column in _dated_columns(scope, side)]
    typed = [node for node in walk(*sides, inline_only=True) if isinstance(node, Const) and node.type is Type.DATE]
    texts = [date.text.strip("\"'") for date in typed]
    if not (zoned := next((column for column in columns if column.has_offsets), None)):
        for column, text in product(columns, filter(ZONED.fullmatch, texts)):
            if column.lacks_zone and not text.endswith(("Z", "+00:00")):
                scope.names.doubt(*column.needless_offset(text), where)
        return
    for column in (column for column in columns if column.lacks_zone):
        what = f"`{zoned.name}` has offsets from UTC, so `{column.name}` could be local time or UTC."
        scope.names.doubt(what, "Give the offset in both columns, or in neither.", where)
    is_plain_test = is_compared and all(isinstance(e.unwrap(side), e.Column | Const) for side in sides)
    for date, text in zip(typed, texts):
        is_harmless = is_plain_test and ":" not in text and not zoned.changes_sides(date.value)
        if not (is_harmless or ZONED.fullmatch(text)):
            scope.names.doubt(*zoned.unclear_zone(text), where)


def _dated_columns(scope: Scope, side: Expr) -> Iterator[Column]:
    for node in walk(side):
        if isinstance(node, e.Column) and node.type is Type.DATE:
            yield scope.columns_for(node.name).dataset[node.name]
