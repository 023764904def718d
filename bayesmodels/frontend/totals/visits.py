"""Finds that the rows of a sum are repeat visits: alike in their site, and in all else that the sum reads."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from bayesmodels.data.dataset import ROW, is_constant_within
from bayesmodels.data.tables import fold
from bayesmodels.data.types import Kind
from bayesmodels.errors import InputError
from bayesmodels.frontend.totals.times import LEAST_TIMES, counts_time, counts_years
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Apply, Column, Expr, Named, Reduce, Ref, factors, terms, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import ROWS_USED, Of
from bayesmodels.records import frozen

type Indices = tuple[str, ...]

NAMES_OF_VISITS = {"visit", "occasion", "survey"}
MOST_COLUMNS = 100
"""Of those that might name the sites."""


@frozen()
class Occasions:
    """What a sum may be meant to run over, such as each site and year."""

    indices: Indices
    is_revisited: bool
    missed: int
    """How many have rows, but none with an outcome."""
    absent: int
    """If sites are followed through the years that the sum tells apart: how many lack even a row."""


def occasions_of(model: Model, total: Reduce) -> list[Occasions]:
    """Finest first. Each settles all that the sum reads."""
    columns, rows = model.columns, model.plates.rows[ROWS_USED][model.evaluator().selection(total).members]
    choosing = {*total.by.plate.indices, *(use.column for use in (total.condition.uses if total.condition else ()))}
    indices = {index for plate in plates_read(total.body) for index in plate}
    read = choosing | {use.column for use in total.body.uses}
    if not all(name in columns.dataset for name in read):
        return []
    times = {name for name in read if counts_time(columns, name)}
    years = {name for name in times if counts_years(columns, name)}
    likeliest = [*total.by.plate.indices, *sorted(indices), *sorted(years), *sorted(choosing), *sorted(read)]
    found = []
    for site, codes in _sites(model, total.body, tuple(sorted(years))):
        steps, sites = list[str](), codes
        for name in (name for name in likeliest if name in read):  # the year settles its rain, which is no step
            if not _is_settled(levels := columns.values(Use(name, As.LEVEL)), codes):
                steps.append(name)
                codes = _crossed(codes, levels)
        settings = (columns.values(Use(name, As.LEVEL)) for name in telling_settings(model, total.body))
        is_set_apart = years.isdisjoint(steps) and not all(_is_settled(own, codes) for own in settings)
        adds_up_visits = {*site, *steps} <= {*total.by.plate.indices}  # as `sum(p, by=site)` evidently does
        if set(steps) <= choosing | indices | times and not (is_set_apart or adds_up_visits):
            counts = np.unique(codes[rows], return_counts=True)[1]
            is_evident = bool(_sizes(total.body)) or not years.isdisjoint(steps)
            is_revisited = np.sum(counts > 1) > (0 if is_evident else len(counts) / 2)  # a few may be alike by chance
            missed = _missed(model, total, codes) if counts.max(initial=1) == 1 and ROW not in site else 0
            is_yearly = len(steps) == 1 and steps[0] in years & choosing
            absent = _absent(model, sites, columns.groups((steps[0],)), rows) if is_yearly else 0
            found.append(Occasions((*site, *steps), bool(is_revisited), missed, absent))
    return found


def _missed(model: Model, total: Reduce, codes: np.ndarray) -> int:
    """How many of these codes have no row used, but one that the sum would choose."""
    rows = np.flatnonzero((codes >= 0) & ~np.isin(codes, codes[model.plates.used.rows]))
    for use in total.by.uses | (total.condition.uses if total.condition else frozenset()):
        rows = rows[~np.isnan(model.columns.values(use)[rows])]
    if len(rows) and total.condition and total.condition.is_data:
        rows = rows[model.evaluator(model.plates.used.at(rows)).at_members(total.condition) != 0]
    return len(np.unique(codes[rows]))


def _absent(model: Model, sites: np.ndarray, years: np.ndarray, rows: np.ndarray) -> int:
    """Among the years of these rows, and the sites of all the rows used. Only a `where=` of the years can be told."""
    pairs, used = _crossed(sites, years), model.plates.used.rows
    site_count, chosen = len(np.unique(sites[used])), np.isin(years, years[rows])
    if len(np.unique(pairs[used])) < LEAST_TIMES * site_count or np.sum(chosen[used]) > len(rows):
        return 0
    return site_count * len(np.unique(years[rows])) - len(np.unique(pairs[chosen & np.isin(sites, sites[used])]))


def plates_read(expr: Expr) -> list[Indices]:
    refs = (node for node in walk(expr, inline_only=True) if isinstance(node, Ref))
    return [ref.at.plate.indices for ref in refs if ref.at.plate.kind is Of.LEVELS and ref.at.plate.indices]


def telling_settings(model: Model, body: Expr) -> set[str]:
    """`sum(mu(dose=0))` is of the same rows without their doses. Not so `sum(u * p(wind=0))`, or with an area.

    Nor is it if the rows are known to be visits, by a column that numbers them or by their sites' hidden states.
    """
    settings = [node for node in walk(body, inline_only=True) if isinstance(node, Named) and node.pinned]
    are_visits = bool(model.hidden_states) or not NAMES_OF_VISITS.isdisjoint(map(fold, model.columns.dataset.names))
    if _sizes(body) or are_visits or (plates_read(body) and not any(map(plates_read, settings))):
        return set()
    return {name for node in settings for name in node.pinned if name in model.columns.dataset}


def _sizes(body: Expr) -> list[Use]:
    """The columns that multiply the whole, as an area does, also as the offset in exp(a + log(area))."""
    parts = factors(body)
    for power in [own.args[0] for own in parts if isinstance(own, Apply) and own.function == "exp"]:
        for term in terms(power):
            is_log = isinstance(term, Apply) and term.function == "log"
            parts += factors(term.inline[0]) if is_log else [term]
    return [Use(own.name) for own in parts if isinstance(own, Column) and own.way is As.NUMBER]


def _sites(model: Model, body: Expr, years: Indices) -> Iterator[tuple[Indices, np.ndarray]]:
    """What may name the sites, and each row's: an unknown's indices, or an unused column that settles their size.

    A size may change from year to year.
    """
    columns, dataset = model.columns, model.columns.dataset
    plates = [plate for plate in plates_read(body) if all(index in dataset for index in plate)]
    sizes = [columns.values(use) for use in _sizes(body) if not columns.is_constant_within(use, years)]
    plates.sort(key=lambda plate: -len(np.unique(columns.groups(plate))))
    found = [(plate, columns.groups(plate)) for plate in plates]
    used = {use.column for use in body.uses} | model.outcomes.keys()
    for name in [name for name in dataset.names if name not in used][: MOST_COLUMNS if sizes else 0]:
        with suppress(InputError):  # a column that the model does not need may be in any state
            column = dataset.peek(name)
            if column.kind is Kind.LABEL or (column.kind is Kind.NUMBER and not np.any(column.numbers % 1 > 0)):
                found.append(((name,), column.labels.codes))
    for plate, codes in found:
        in_each_year = _crossed(codes, columns.groups(years)) if years and sizes else codes
        if all(_is_settled(values, in_each_year) for values in sizes):
            yield plate, codes


def _is_settled(values: np.ndarray, codes: np.ndarray) -> bool:
    return is_constant_within(values, np.where(np.isnan(values), -1, codes))


def _crossed(codes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.unique([codes, np.nan_to_num(levels, nan=-1)], axis=1, return_inverse=True)[1]
