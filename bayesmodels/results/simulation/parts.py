"""True values for the shares of a Dirichlet and the correlations of an LKJ, which the model holds as hidden parts."""

from collections import Counter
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


def given_correlations(model: Model, given: Mapping[str, float]) -> tuple[dict[str, np.ndarray], set[str]]:
    """The parts' values for the correlations among `given`, and all the names that correlations go by."""
    values, known = dict[str, np.ndarray](), set[str]()
    for name in {unknown.part_of for unknown in model.unknowns.values() if unknown.part_of}:
        pairs = [part.removeprefix(f"{name}@") for part, own in model.unknowns.items() if own.part_of == name]
        if not (labels := [f"{name}[{pair}]" for pair in pairs if "," in pair]):
            continue
        known |= {name, *labels}
        if given.keys().isdisjoint({name, *labels}):
            continue
        places = Counter(pair.split(",")[1] for pair in pairs)  # an effect comes second to each one before it
        columns, rows = np.array([[places[effect] for effect in pair.split(",")] for pair in pairs]).T
        matrix = np.eye(len(places) + 1)
        matrix[rows, columns] = [given.get(label, given.get(name, np.nan)) for label in labels]
        if np.isnan(matrix).any() or np.linalg.eigvalsh(matrix).min() <= 0:
            what = f"the correlations of `{name}` must all be given, and must make a positive definite matrix."
            raise InputError(what, f"Give {listing(labels)}, between -1 and 1.")
        # Each part is a partial correlation, moved to lie between 0 and 1.
        factor = np.linalg.cholesky(matrix)
        left = np.cumsum(factor[:, ::-1] ** 2, axis=1)[:, ::-1]
        partials = factor[rows, columns] / np.sqrt(left[rows, columns])
        values |= {f"{name}@{pair}": np.full((1, 1), (1 + partial) / 2) for pair, partial in zip(pairs, partials)}
    return values, known
