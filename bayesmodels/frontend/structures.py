"""Gives each process the structure that it takes from the rows used: knots, locations, a graph or a matrix."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesmodels.catalog.processes import GP, Basis, Graph, Kinship, Locations
from bayesmodels.catalog.processes.spline import positions
from bayesmodels.errors import InputError, Problems, Where, listing, suggest
from bayesmodels.frontend.reach import check_columns_are_data
from bayesmodels.frontend.relations import read_pairs
from bayesmodels.model import expr as e
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Expr, Smooth
from bayesmodels.model.functions import read_points
from bayesmodels.model.model import Model
from bayesmodels.model.plate_set import Layout
from bayesmodels.model.processes import Areas, Function, Process, Relatedness

LEAST_DISTINCT = 3
MAX_LOCATIONS = 50_000

type Reading = tuple[Smooth, Evaluator]


def laid_out(model: Model) -> Model:
    if not model.processes:
        return model
    problems, layouts, notes = Problems(), {}, list(model.notes)
    with np.errstate(all="ignore"):
        readings = list(_readings(model))
        for name, process in model.processes.items():
            with problems.gathering(process.law.where):
                structure = _structure(model, process, [own for own in readings if own[0].name == name])
                layouts[name] = Layout(process.key, structure)
                if isinstance(structure, Graph) and len(structure.islands) and name in model.unknowns:
                    notes.append(_islands_note(name, model.plates[process.key].labels, structure.islands))
    problems.raise_any()
    return replace(model, plates=model.plates.changed(layouts=layouts), notes=tuple(notes))


def _structure(model: Model, process: Process, readings: list[Reading]) -> Basis | Locations | Graph | Kinship:
    if isinstance(process, Function):
        return _of_function(model, process, readings)
    labels, (index,) = model.plates[process.key].labels, process.key.indices
    if isinstance(process, Areas):
        return Graph(len(labels), read_pairs(model.plates.tables[process.table].dataset, index, labels))
    assert isinstance(process, Relatedness)
    rows, where = process.rows_of(labels), Where(model.plates.tables[process.table].dataset.tables[0].name)
    if lacking := [label for label, row in zip(labels, rows) if row < 0]:
        what = f"the table `{process.table}` lacks the `{index}` {listing(f'`{label}`' for label in lacking)}."
        spare = [process.labels[row] for row in np.setdiff1d(np.arange(len(process.labels)), rows)]
        fix = f"{suggest(lacking[0], spare)} Add a row and a column for each level of the data.".strip()
        raise InputError(what, fix, where)
    if len(twice := np.flatnonzero(np.bincount(rows)[rows] > 1)):
        what = f"the levels {listing(f'`{labels[member]}`' for member in twice)} share a row of `{process.table}`."
        raise InputError(what, "Spell each level as the table does, or give each a row of its own.", where)
    return Kinship(process.matrix, rows)


def _islands_note(name: str, labels: list[str], islands: np.ndarray) -> str:
    shown = listing(f"`{labels[island]}`" for island in islands)
    return f"No neighbour is listed for {shown}, so `{name}` is an independent Normal there."


def _readings(model: Model) -> Iterator[Reading]:
    """Wherever a prior or an outcome reads a function."""
    for name, unknown in model.unknowns.items():
        if function := model.functions.get(unknown.part_of or ""):
            yield from _read_in(unknown.law, model.evaluator(model.plates[function.key]))
        else:
            for factor in model.prior_factors(name):
                yield from _read_in(factor.law, factor.evaluator({}))
            if unknown.starts:  # `Model.priors` takes a chain's general law at every step, and a GP must be known there
                at_every_step = _read_in(unknown.law, model.evaluator(model.plate_of(name)))
                yield from (own for own in at_every_step if model.functions[own[0].name].law.family is GP)
    for name, outcome in model.outcomes.items():
        yield from _read_in(outcome.law, model.evaluator(model.plate_of(name)))


def _read_in(expr: Expr, evaluate: Evaluator) -> Iterator[Reading]:
    for node in e.walk(expr, inline_only=True):
        if isinstance(node, Smooth):
            check_columns_are_data(node)
            yield node, evaluate
        elif isinstance(node, e.Lookup) and not node.body.is_data:
            yield from _read_in(node.body, evaluate.on(evaluate.plates[node.at.plate]))
        elif isinstance(node, e.Reduce):
            for part in filter(None, (node.body, node.condition)):
                yield from _read_in(part, evaluate.on(evaluate.selection(node).plate))


def _of_function(model: Model, function: Function, readings: list[Reading]) -> Basis | Locations:
    group_count, rows = model.plates[function.key].size, model.evaluator(model.plates.used)
    declared = np.column_stack([rows.at_members(column) for column in function.columns])
    declared = declared[np.isfinite(declared).all(axis=1)]
    if function.period and not function.period.is_data:
        _check_distinct(function, declared)
        return Basis.of(None, None, group_count)
    read = [_known_points(*reading) for reading in readings]
    if function.period:
        turns = rows.at_members(function.columns[0]) / rows.at_members(function.period)
        declared = turns[np.isfinite(turns), None]
    # A site that has no visit has no row that is used, but it is one of the data's.
    of_levels = (points for (node, _), (points, _) in zip(readings, read) if node.args == function.columns)
    declared = np.vstack([declared, *of_levels])
    _check_distinct(function, positions(declared, None) if function.period else declared)
    if not any(len(points) for points, _ in read):  # only questions read it
        read = [(declared[:2] if function.law.family is GP else declared, np.zeros(2, np.int64))]
    points = np.vstack([points for points, _ in read])
    if function.law.family is not GP:
        span = None if function.period else (float(declared.min()), float(declared.max()))
        return Basis.of(points[:, 0], span, group_count)
    distinct = np.unique(np.column_stack([np.concatenate([groups for _, groups in read]), points]), axis=0)
    if len(distinct) > MAX_LOCATIONS:
        what = f"`{function.name}` has {len(distinct):,} distinct locations, and a GP takes at most {MAX_LOCATIONS:,}."
        raise InputError(what, "Round its columns to a coarser grid. In one column, use Spline.")
    return Locations(np.ascontiguousarray(distinct[:, 1:]), distinct[:, 0].astype(np.int64))


def _known_points(node: Smooth, evaluate: Evaluator) -> tuple[np.ndarray, np.ndarray]:
    points, groups = read_points(evaluate, node)
    return points[groups >= 0], groups[groups >= 0]


def _check_distinct(function: Function, points: np.ndarray) -> None:
    distinct = np.unique(points) if points.shape[1] == 1 else np.unique(points, axis=0)
    if (count := len(distinct)) < LEAST_DISTINCT:
        columns = listing(f"`{column.text}`" for column in function.columns)
        within = " within one period" if function.period else ""
        what = f"`{function.name}` has too few distinct values of {columns}{within}: only {count}."
        raise InputError(what, f"It needs {LEAST_DISTINCT}. With fewer, use a slope, or an effect for each level.")
