"""References whose values are handed over directly, as a chain's earlier steps are while it is summed or carried on."""

from collections.abc import Mapping
from functools import cache
from typing import cast

from bayesmodels.model.expr import Expr, Ref, Type, own_map
from bayesmodels.model.plate_keys import SINGLE


def stand_in(name: str, lag: int, type: Type = Type.NUMBER) -> Ref:
    """For the unknown `name`, `lag` steps earlier."""
    return Ref(own_map(SINGLE), f"{name} {lag} before", type=type)


def with_replaced[E: Expr, Old: Expr](expr: E, replacements: Mapping[Old, Expr]) -> E:
    @cache
    def replaced(node: Expr) -> Expr:
        if node in replacements:
            return replacements[cast(Old, node)]
        return node if node.is_data or isinstance(node, Ref) else node.map(replaced)

    return expr.map(replaced)
