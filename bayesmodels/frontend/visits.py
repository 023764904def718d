"""Finds that the rows of a sum are repeat visits: alike in their site, and in all else that the sum reads."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from bayesmodels.data.dataset import is_constant_within
from bayesmodels.data.types import Kind
from bayesmodels.errors import InputError
from bayesmodels.frontend.times import counts_time, counts_years
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.expr import Apply, Column, Expr, Named, Reduce, Ref, factors, terms, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import ROWS_USED, Of

type Indices = tuple[str, ...]

MOST_COLUMNS = 100
"""Of those that might name the sites."""


def visited_plate(model: Model, total: Reduce) -> Indices:
    """Such as site and year, if its members have several rows. Otherwise it is empty."""
    columns, rows = model.columns, model.plates.rows[ROWS_USED][model.evaluator().selection(total).members]
    choosing = {*total.by.plate.indices, *(use.column for use in (total.condition.uses if total.condition else ()))}
    indices = {index for plate in plates_read(total.body) for index in plate}
    read = sorted(choosing | {use.column for use in total.body.uses})
    if not all(name in columns.dataset for name in read):
        return ()
    for site, codes in _sites(model, total.body):
        steps = list[str]()
        for name in sorted(read, key=lambda name: (name not in total.by.plate.indices, name not in indices)):
            if not _is_settled(levels := columns.values(Use(name, As.LEVEL)), codes):
                steps.append(name)
                codes = _crossed(codes, levels)
        are_occasions = all(name in choosing | indices or counts_time(columns, name) for name in steps)
        settings = (columns.values(Use(name, As.LEVEL)) for name in telling_settings(total.body, columns))
        is_set_apart = not all(_is_settled(own, codes) for own in settings)
        adds_up_visits = {*site, *steps} <= {*total.by.plate.indices}  # as `sum(p, by=site)` evidently does
        counts = np.unique(codes[rows], return_counts=True)[1]
        is_evident = bool(_sizes(total.body)) or any(counts_years(columns, name) for name in steps)
        is_revisited = np.sum(counts > 1) > (0 if is_evident else len(counts) / 2)  # a few may be alike by chance
        if are_occasions and is_revisited and not (is_set_apart or adds_up_visits):
            return (*site, *steps)
    return ()


def plates_read(expr: Expr) -> list[Indices]:
    refs = (node for node in walk(expr, inline_only=True) if isinstance(node, Ref))
    return [ref.at.plate.indices for ref in refs if ref.at.plate.kind is Of.LEVELS and ref.at.plate.indices]


def telling_settings(body: Expr, columns: Columns) -> set[str]:
    """`sum(mu(dose=0))` is of the same rows without their doses. Not so `sum(N * p(wind=0))`, or with an area."""
    settings = [node for node in walk(body, inline_only=True) if isinstance(node, Named) and node.pinned]
    if _sizes(body) or (plates_read(body) and not any(map(plates_read, settings))):
        return set()
    return {name for node in settings for name in node.pinned if name in columns.dataset}


def _sizes(body: Expr) -> list[Use]:
    """The columns that multiply the whole, as an area does, also as the offset in exp(a + log(area))."""
    parts = factors(body)
    for power in [own.args[0] for own in parts if isinstance(own, Apply) and own.function == "exp"]:
        for term in terms(power):
            is_log = isinstance(term, Apply) and term.function == "log"
            parts += factors(term.inline[0]) if is_log else [term]
    return [Use(own.name) for own in parts if isinstance(own, Column) and own.way is As.NUMBER]


def _sites(model: Model, body: Expr) -> Iterator[tuple[Indices, np.ndarray]]:
    """What may name the sites, and each row's: an unknown's indices, or an unused column that settles their size."""
    columns, dataset = model.columns, model.columns.dataset
    plates = [plate for plate in plates_read(body) if all(index in dataset for index in plate)]
    sizes = [columns.values(use) for use in _sizes(body) if not columns.is_constant_within(use, ())]
    plates.sort(key=lambda plate: -len(np.unique(columns.groups(plate))))
    found = [(plate, columns.groups(plate)) for plate in plates]
    used = {use.column for use in body.uses} | model.outcomes.keys()
    for name in [name for name in dataset.names if name not in used][: MOST_COLUMNS if sizes else 0]:
        with suppress(InputError):  # a column that the model does not need may be in any state
            column = dataset.peek(name)
            if column.kind is Kind.LABEL or (column.kind is Kind.NUMBER and not np.any(column.numbers % 1 > 0)):
                found.append(((name,), column.labels.codes))
    for plate, codes in found:
        if all(_is_settled(values, codes) for values in sizes):
            yield plate, codes


def _is_settled(values: np.ndarray, codes: np.ndarray) -> bool:
    return is_constant_within(values, np.where(np.isnan(values), -1, codes))


def _crossed(codes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.unique([codes, np.nan_to_num(levels, nan=-1)], axis=1, return_inverse=True)[1]
