"""Ties that only rounding makes: draws too close to 0, to 1 or to infinity for a computer to tell apart."""

from collections.abc import Iterator

import numpy as np

from bayesmodels.catalog.functions import COMPARISONS
from bayesmodels.model.expr import Apply, Expr, Lookup, Reduce, apply, own_map, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import SINGLE
from bayesmodels.model.variables import Quantity
from bayesmodels.results.draws import Draws, evaluate
from bayesmodels.results.tails import is_continuous


def tied_shares(model: Model, values: Draws, quantity: Quantity) -> np.ndarray:
    """For each member, the largest share of the draws in which a comparison finds two continuous quantities equal.

    A smooth function of continuous unknowns is 0 always or almost never, so a tie in only some draws is rounding.
    """
    shares = np.zeros(quantity.plate.size)
    for tie in _ties(model, quantity.expr):
        ties = evaluate(model, values, tie, quantity.plate)
        shares = np.fmax(shares, np.mean(ties - ties.min(axis=0), axis=0))
    return shares


def _ties(model: Model, expr: Expr) -> Iterator[Expr]:
    for node in walk(expr, inline_only=True):
        if node.variables:  # inside an integral, where a tie has no width
            continue
        if isinstance(node, Apply) and node.function in COMPARISONS and is_continuous(model, apply("-", *node.args)):
            yield apply("==", *node.args)
        elif isinstance(node, Lookup) and isinstance(reduced := node.body, Reduce):
            for tie in (tie for part in reduced.elsewhere for tie in _ties(model, part)):
                yield Lookup(own_map(SINGLE), Reduce("mean", tie, reduced.plate, own_map(SINGLE)))
