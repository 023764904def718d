"""What the priors of the fitted groups rest on, and whether rows that bear a group's label can be of that group."""

import numpy as np
import pandas as pd

from bayesmodels.catalog.real import Normal
from bayesmodels.frontend.scope import Names
from bayesmodels.model import expr as e
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.variables import Unknown

ROUNDING = 1e-3
"""A value that is out by this share of its column's range is the fitted one, written with fewer digits."""


def statements(names: Names) -> list[e.Expr]:
    return [own if isinstance(own, e.Named) else own.law for own in names.declared.values()]


def has_fixed_prior(unknown: Unknown, names: Names) -> bool:
    """One that is neither learnt from the other levels, nor given by a level's own columns."""
    is_fixed = not unknown.parents and all(use.column in unknown.key.indices for use in unknown.law.uses)
    return is_fixed and not _is_non_centred(unknown, names)


def _is_non_centred(unknown: Unknown, names: Names) -> bool:
    """As `u[site] ~ Normal(0, 1)` is in `s * u`, which is another way to write Normal(0, s)."""
    law, indices = unknown.law, unknown.key.indices
    if not indices or law.family is not Normal or {own.constant for own in law.arguments.values()} != {0, 1}:
        return False
    for node in e.walk(*statements(names)):
        if isinstance(node, e.Apply) and node.function in ("*", "/") and unknown.name in node.unknowns:
            factors = e.factors(node)
            if any(isinstance(own, e.Ref) and own.name == unknown.name for own in factors):
                others = (own for own in factors if own.unknowns - {unknown.name} and own.type is e.Type.NUMBER)
                if any(all(_is_coarser(use, indices, names.columns) for use in own.uses) for own in others):
                    return True
    return False


def _is_coarser(use: Use, indices: tuple[str, ...], columns: Columns) -> bool:
    """As the regions of `s[region] * u[site]` are."""
    return (use.column,) != indices and columns.is_constant_within(use, indices)


def read_by_priors(unknown: Unknown, names: Names) -> set[Use]:
    """By its own, and by those of all the unknowns that it rests on."""
    uses, seen, waiting = set[Use](), {unknown.name}, [unknown]
    while waiting:
        own = waiting.pop()
        uses.update(use for law in own.laws for use in law.uses)
        parents = (names.lookup(name) for name in own.parents - seen if names.declares(name))
        waiting += [parent for parent in parents if isinstance(parent, Unknown)]
        seen |= own.parents
    return uses


def rows_unlike_the_fit(fitted: Columns, table: Columns, use: Use, indices: tuple[str, ...]) -> np.ndarray:
    """The table's rows in which a fitted group has another value of a column than the one it was fitted with."""
    if not (use.way in (As.NUMBER, As.LEVEL) and table.has(use) and fitted.is_constant_within(use, indices)):
        return np.zeros(0, int)

    def groups(columns: Columns) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([columns.values(Use(index, As.LEVEL)) for index in indices])

    known = pd.Series(fitted.values(use), groups(fitted)).dropna()
    known = known[~known.index.duplicated()]
    allowed = ROUNDING * (known.max() - known.min()) if use.way is As.NUMBER else 0
    return np.flatnonzero(np.abs(table.values(use) - known.reindex(groups(table)).to_numpy()) > allowed)
