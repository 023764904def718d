"""Resolves an entry of a list or a matrix: `b[x1]`, `means[z + 1]` and `moves[state]`."""

import numpy as np

from bayesmodels.catalog.choices import Listed
from bayesmodels.catalog.composite import Truncated
from bayesmodels.catalog.counts import DiscreteUniform
from bayesmodels.data.labels import number_in
from bayesmodels.errors import InputError, listing, suggest
from bayesmodels.frontend.arithmetic import common_type
from bayesmodels.frontend.scope import Scope, origin_of
from bayesmodels.language.syntax import Index, Node
from bayesmodels.language.text import to_text
from bayesmodels.model import expr as e
from bayesmodels.model.expr import Column, Const, Expr, Items, Ref, Type, apply, unwrap
from bayesmodels.model.variables import Unknown

_COUNT_FROM_ONE = (Listed, DiscreteUniform, Truncated)


def entry_position(scope: Scope, name: str, node: Index) -> int:
    labels, text = scope.names.entries[name], ",".join(key.text for key in node.keys)
    for spelling in (str, lambda label: "".join(label.casefold().split())):
        if len(found := [position for position, label in enumerate(labels) if spelling(label) == spelling(text)]) == 1:
            return found[0]
    raise InputError(f"there is no level `{text}` in `{to_text(node)}`.", suggest(text, labels, "levels"), node.where)


def entry_of_list(scope: Scope, whole: Expr, node: Index) -> Expr:
    """Each key picks an entry, so `moves[i]` is a row of a matrix and `moves[i, j]` a number."""
    if node.name in scope.names.entries and not node.keys[0].text.isdecimal():
        return unwrap(whole).inline[entry_position(scope, node.name, node)]
    for key in node.keys:
        items = unwrap(whole)
        if not isinstance(items, Items) or key.expression is None or not items.args:
            raise _beyond(node, len(items.inline) if isinstance(items, Items) else 0)
        _check_not_numbered(scope, items, node)
        whole = _chosen(items, _position(scope, key.expression, len(items.args), node), node)
    return whole


def _check_not_numbered(scope: Scope, items: Items, node: Index) -> None:
    """Shares of the classes 0, 1 and 2 go by those, so a position beside them would be one off."""
    names = [item.name if isinstance(item, e.Named) else "" for item in items.args]
    labels = [name[len(node.name) + 1 : -1] for name in names if name.startswith(f"{node.name}[")]
    if labels and None not in map(number_in, labels) and labels != [str(k + 1) for k in range(len(labels))]:
        what = f"the entries of `{node.name}` go by their classes, and not by position."
        scope.names.doubt(what, f"They are {listing(names)}.", node.where)


def _beyond(node: Index, size: int) -> InputError:
    what = f"`{node.name}` has the entries 1 to {size}." if size else f"`{to_text(node)}` has too many indices."
    return InputError(what, _advice(node), node.where)


def _position(scope: Scope, written: Node, size: int, node: Index) -> Expr:
    position = scope.number(written)
    inner = unwrap(position)
    if isinstance(inner, Column):
        data = scope.columns_for(inner.name).dataset[inner.name]
        if len(bad := np.flatnonzero(~np.isin(data.numbers, range(1, size + 1)) & ~np.isnan(data.numbers))):
            raise data.error(f"picks no entry of `{node.name}`, which has 1 to {size}", bad, _advice(node))
    elif position.type is Type.CONDITION or position.constant not in (None, *range(1, size + 1)):
        raise _beyond(node, size)
    elif isinstance(inner, Ref) and isinstance(unknown := scope.names.declared.get(inner.name), Unknown):
        if not issubclass(unknown.law.family, _COUNT_FROM_ONE):
            raise _beyond(node, size)
    if isinstance(position, Const):
        return position
    return e.Among(position, allowed=np.arange(1, size + 1), picks=f"entry of `{node.name}`", origin=origin_of(written))


def _advice(node: Index) -> str:
    return f"Pick one by its position. For a choice that counts from 0, write {node.name}[z + 1]."


def _chosen(items: Items, position: Expr, node: Index) -> Expr:
    """The entry at `position`, from 1. Even a constant is tested, since a question may set it."""
    entries, origin = [unwrap(item) if item.type is Type.LIST else item for item in items.args], origin_of(node)
    if isinstance(position, Const):
        return entries[int(position.value) - 1]
    if isinstance(entries[0], Items):
        columns = zip(*(row.inline for row in entries))
        return Items(tuple(_chosen(Items(column), position, node) for column in columns), origin=origin)
    tests = [apply("==", position, Const(k + 1), origin=origin) for k in range(len(entries))]
    result: Expr = Const(np.nan)
    if position.is_data:  # a position beyond the list then shows in the checks of the data
        checked = apply("where", e.combined("or", tests), position, result)
        tests, result = [apply("==", checked, Const(k + 1), origin=origin) for k in range(len(entries))], entries[-1]
    for test, entry in reversed(list(zip(tests, entries))):
        result = apply("where", test, entry, result, type=common_type(entries), origin=origin)
    return result
