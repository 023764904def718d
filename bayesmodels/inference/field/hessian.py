"""The sparse Hessian of the terms that are not Gaussian, from differences of their gradient.

Coordinates that share no neighbour are moved together (Coleman and Moré 1984), so that a few gradients give thousands
of columns. Nothing is assumed of the likelihood, and a poor Hessian costs only speed.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from bayesmodels.arrays import Array, Symbol, ancestry, shape_of
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.elimination.plan import Plan
from bayesmodels.elimination.step import Step, positions_on
from bayesmodels.inference.field.cholesky import integers
from bayesmodels.inference.field.linear import cubic_matrix, summing
from bayesmodels.inference.field.partition import plain
from bayesmodels.inference.field.precision import Triangle
from bayesmodels.inference.mode import Gradient
from bayesmodels.kernels import COLOUR_COLUMNS, CUBIC
from bayesmodels.model.factors import Factor
from bayesmodels.records import frozen

DIFFERENCE_STEP = 3e-6
"""In sds. An intercept and the mean of the effects nearly cancel, so the entries must be good to many digits."""
MAX_UNTRACED = 300
"""The entries of a vector with no index, such as a curve's weights, are taken to bear on every coordinate."""

type Reads = sparse.csr_array
"""For each member of a plate, the coordinates that it rests on."""


@frozen()
class _Move:
    """Coordinates that are moved together, and the entries that they give."""

    coordinates: np.ndarray
    rows: np.ndarray
    columns: np.ndarray


class Hessian:
    def __init__(self, plan: Plan, names: list[str]) -> None:
        """Over the unknowns `names`, of which the smaller are moved first, and give their entries for the larger."""
        diagonal = np.r_[*(plan.slices[name] for name in names)]
        places = {name: np.r_[plan.slices[name]] for name in names if name in _unknowns_in(plan)}
        names, traced = list(places), [name for name in places if _is_traced(plan, name)]
        reads = sparse.vstack([sparse.csr_array((0, plan.size)), *_units(plan, traced)], format="csc")
        is_left, self._moves = np.isin(np.arange(plan.size), np.r_[0:0, *places.values()]), list[_Move]()
        for name in sorted(names, key=lambda name: (name in traced, len(places[name]))):
            left, own = np.flatnonzero(is_left), places[name]
            if name in traced:
                self._moves += _coloured(sparse.csc_array(reads[:, left].T @ reads[:, own]), left, own)
            else:
                self._moves += [_Move(np.array([j]), left, np.full(len(left), j)) for j in own]
            is_left[own] = False
        rows = np.concatenate([diagonal, *(move.rows for move in self._moves)])
        columns = np.concatenate([diagonal, *(move.columns for move in self._moves)])
        self.pattern, entries = Triangle.of(plan.size + 1, rows, columns)
        self.diagonal, self._entries = np.split(entries, [len(diagonal)])
        self._readings = np.maximum(np.bincount(self._entries, minlength=len(self.pattern.rows)), 1)

    @property
    def gradients(self) -> int:
        return len(self._moves)

    def at(self, gradient: Gradient, point: np.ndarray, slope: np.ndarray, sds: np.ndarray) -> np.ndarray:
        """The entries of minus the Hessian. `slope` is the gradient at `point`."""
        moved = point + np.copysign(np.maximum(DIFFERENCE_STEP * np.abs(sds), 1e-11 * np.abs(point)), sds)
        steps, falls = moved - point, [np.zeros(0)]
        for move in self._moves:
            there = point.copy()
            there[move.coordinates] = moved[move.coordinates]
            falls.append((slope - gradient(there)[1])[move.rows] / steps[move.columns])
        return np.bincount(self._entries, np.concatenate(falls), len(self._readings)) / self._readings


def _unknowns_in(plan: Plan) -> set[str]:
    factors = [*map(plain, plan.factors), *(f for outer in plan.steps for step in outer.nested() for f in step.factors)]
    priors = [unknown.parents | {unknown.name} for unknown in plan.free if unknown.name not in plan.without_prior]
    # A chain's step that is given outright leaves a spare coordinate, whose density is among these terms.
    spare = {name for name, path in plan.paths.items() if not all(statement.bounded for statement in path.statements)}
    return spare.union(*priors, *(factor.unknowns for factor in factors))


def _is_traced(plan: Plan, name: str) -> bool:
    is_short = not plan.model.unknowns[name].key.indices and plan.model.plate_of(name).size <= MAX_UNTRACED
    return not is_short or isinstance(plan.model.priors[name], JointNormal)


def _coloured(block: sparse.csc_array, rows: np.ndarray, columns: np.ndarray) -> list[_Move]:
    by_rows, colours = block.tocsr(), np.zeros(len(columns), np.int64)
    patterns = integers([len(columns)], block.indptr, block.indices, by_rows.indptr, by_rows.indices, colours)
    COLOUR_COLUMNS.bound(*patterns, colours)()
    entries = block.tocoo()
    order = np.argsort(colours[entries.col], kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(colours[entries.col[order]])) + 1)
    moves = [(rows[entries.row[run]], columns[entries.col[run]]) for run in runs if len(run)]
    return [_Move(np.unique(own), read, own) for read, own in moves]


def _units(plan: Plan, traced: list[str]) -> Iterator[Reads]:
    """The coordinates that each independent term of the density rests on."""
    values = plan.model.placeholders()
    identity = sparse.eye_array(plan.size, format="csr")
    known = {id(values[name]): identity[plan.slices[name]] for name in traced}

    def of_factor(factor: Factor) -> Reads:
        reads = _reads(factor.log_density(values), known) if not factor.unknowns.isdisjoint(traced) else None
        return sparse.csr_array((factor.plate.size, plan.size)) if reads is None else reads

    def of_step(step: Step) -> Reads:
        parts = [summing(step.unit_of(factor), step.plate.size) @ of_factor(factor) for factor in step.factors]
        parts += [summing(positions_on(step.plate, inner), step.plate.size) @ of_step(inner) for inner in step.inner]
        return sum(parts[1:], parts[0])

    yield from known.values()
    yield from map(of_factor, map(plain, plan.factors))
    yield from map(of_step, plan.steps)
    for name in (name for name in traced if name not in plan.without_prior):
        yield from map(of_factor, plan.model.prior_factors(name))


def _reads(array: Array, known: dict[int, Reads]) -> Reads | None:
    """Along the last axis. None if it rests on no traced coordinate."""
    found = dict(known)
    for node in ancestry([array]):
        parts = [found[id(child)] for child in node.inputs if id(child) in found] if isinstance(node, Symbol) else []
        if parts:
            found[id(node)] = _reads_of_operation(node, parts)
    return found.get(id(array))


def _reads_of_operation(node: Symbol, parts: list[Reads]) -> Reads:
    length = (shape_of(node) or (1,))[-1]
    match node.op, node.inputs:
        case "take", (array, places):
            return parts[0][places.ravel()[:length] % array.shape[-1]]
        case "group_sum", (array, places, _):
            return summing(places.ravel()[: array.shape[-1]], length) @ parts[0]
        case "combine", (_, matrix):
            return sparse.csr_array(matrix.T != 0) @ parts[0]
        case CUBIC.operation, _:
            return (cubic_matrix(node) != 0) @ parts[0]

    def aligned(part: Reads) -> Reads:
        if part.shape[0] == length:
            return part
        return (summing(np.zeros(part.shape[0], int), 1) @ part)[np.zeros(length, int)]

    first, *others = map(aligned, {id(part): part for part in parts}.values())
    return sum(others, first).astype(bool) if others else first
