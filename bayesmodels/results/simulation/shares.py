"""True values for the shares of a Dirichlet, which the model holds only as hidden parts."""

from collections.abc import Mapping

import numpy as np

from bayesmodels.errors import InputError, listing
from bayesmodels.frontend.multivariate import rounding_of_shares
from bayesmodels.model.expr import Named, Type, unwrap
from bayesmodels.model.model import Model


def given_shares(model: Model, given: Mapping[str, float]) -> tuple[dict[str, np.ndarray], set[str]]:
    """The parts' values for the shares among `given`, and the labels of those shares."""
    values, used = dict[str, np.ndarray](), set[str]()
    for name, definition in model.definitions.items():
        parts = [part for part, unknown in model.unknowns.items() if unknown.part_of == name]
        if not parts or definition.type is not Type.LIST:
            continue
        labels = [share.name for share in unwrap(definition).inline if isinstance(share, Named)]
        if given.keys().isdisjoint(labels):
            continue
        shares = np.array([given.get(label, np.nan) for label in labels])
        if not (np.all(shares > 0) and abs(shares.sum() - 1) <= rounding_of_shares(len(shares))):
            raise InputError(f"the shares of `{name}` must be above 0 and add up to 1.", f"Give {listing(labels)}.")
        # Each part is a share of what the earlier ones left.
        of_rest = shares / np.cumsum(shares[::-1])[::-1]
        values |= {f"{name}@{k}": np.full((1, 1), part) for k, part in enumerate(of_rest[:-1], start=1)}
        used.update(labels)
    return values, used
