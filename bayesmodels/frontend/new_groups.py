"""The groups of a table that the fit lacks. It must be evident that they are new, and notes name them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

import numpy as np

from bayesmodels.data.labels import number_in
from bayesmodels.data.tables import fold
from bayesmodels.data.types import DATED
from bayesmodels.errors import InputError, Where, listing
from bayesmodels.frontend.scope import Names
from bayesmodels.model import expr as e
from bayesmodels.model.clocks import YEARS
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.expr import Column, Expr, IndexMap
from bayesmodels.model.plate_keys import Of

LABELS_SHOWN = 5
_ACCENTS = re.compile("[\u0300-\u036f]")
_SEPARATORS = re.compile(r"(?<=\w)(?:[ _'’.]|-(?=\w))|[ _]")
_PARTS = re.compile(r"\d+(?:\.\d+)?|\D")


def check_new_groups(placed: Expr, table: Columns, names: Names) -> None:
    for column in _with_new_labels(placed, table):
        _check_no_twin(column, table, names.columns)


def check_new_in_each_row(placed: Expr, table: Columns, names: Names) -> None:
    """A grid's cells may well be new sites. As new years, they would average away the year's effect on a total."""
    fitted = names.columns
    read = [use for use in placed.uses if use.way is not As.ROW and not fitted.is_constant_within(use, ())]
    groups = {index for plate in names.plates for index in plate if index in fitted.dataset}
    described = {index for index in groups if any(fitted.is_constant_within(use, (index,)) for use in read)}
    for index in _new_in_each_row(placed):
        if index in groups - described and (_is_time(index, fitted) or not all(_is_time(i, fitted) for i in described)):
            what = f"this table has no column `{index}`, and nothing shows that each row is another `{index}`."
            fix = f"For the same one in all rows, set it, as in mu({index}=new). Otherwise add the column."
            raise InputError(what, fix, Where(table.dataset.tables[0].name))


def new_group_notes(placed: Iterable[Expr], table: Columns, title: str) -> list[str]:
    notes = []
    for expr in placed:
        for column in _with_new_labels(expr, table):
            new = [f"`{table.labels(column)[level]}`" for level in _new_levels(column, table)]
            notes.append(f"In {title}, a `{column}` that the fit lacks is a new group: {listing(new, LABELS_SHOWN)}.")
    return list(dict.fromkeys(notes))


def table_notes(exprs: Iterable[Expr], tables: Mapping[str, Columns]) -> list[str]:
    """For each reduction `over=` a table."""
    notes = []
    for node in e.walk(*exprs):
        if isinstance(node, e.Reduce) and node.plate.kind is Of.TABLE and node.is_random:
            name, parts = node.plate.owner, node.elsewhere
            notes += new_group_notes(parts, tables[name], f"`{name}`")
            for index in (index for part in parts for index in _new_in_each_row(part)):
                notes.append(f"`{name}` has no column `{index}`, so each of its rows is a new `{index}`.")
    return list(dict.fromkeys(notes))


def _drawn_at(placed: Expr) -> Iterator[IndexMap]:
    for node in e.walk(placed, inline_only=True):
        if isinstance(node, e.Unseen):
            yield node.ref.at
        elif isinstance(node, e.Smooth) and node.new_law:
            yield node.at


def _new_in_each_row(placed: Expr) -> list[str]:
    """An effect of a site and a year is new in each row if either is, so only those of one index tell."""
    maps = (at for at in _drawn_at(placed) if len(at.plate.indices) == 1)
    return sorted({at.plate.indices[0] for at in maps if any(use.way is As.ROW for use in at.uses)})


def _with_new_labels(placed: Expr, table: Columns) -> list[str]:
    """Under `--new` a subscript is no bare column, since every label is then new."""
    subscripts = (subscript for at in _drawn_at(placed) for subscript in at.args)
    columns = {own.name for own in subscripts if isinstance(own, Column) and own.way is As.LEVEL}
    return sorted(name for name in columns if not table.counts_steps(name) and len(_new_levels(name, table)))


def _new_levels(column: str, table: Columns) -> np.ndarray:
    assert table.fitted
    levels = table.values(Use(column, As.LEVEL))
    return np.unique(levels[levels >= len(table.fitted.labels(column))]).astype(int)


def _check_no_twin(column: str, table: Columns, fitted: Columns) -> None:
    labels, levels = table.labels(column), table.values(Use(column, As.LEVEL))
    by_outline = {_outline(label): level for level, label in enumerate(fitted.labels(column))}
    for level in _new_levels(column, table):
        if (twin := by_outline.get(_outline(labels[level]))) is None:
            continue
        if number_in(labels[level]) is None or twin not in levels:  # side by side, plots 1.1 and 1.10 are two
            what = f"has a label that is nearly the fitted `{labels[twin]}`"
            fix = "If it is the same group, spell it alike. If not, give it a label that is clearly another."
            raise table.error(column, what, np.flatnonzero(levels == level), fix)


def _outline(label: str) -> tuple[str | Decimal, ...]:
    """Without accents, separators and padding zeros. `1-11` is still not `11-1`."""
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", fold(label)))
    parts = (part for part in _PARTS.finditer(text) if not _SEPARATORS.match(text, part.start()))
    return tuple(Decimal(part[0]) if part[0][0].isdecimal() else part[0] for part in parts)


def _is_time(index: str, fitted: Columns) -> bool:
    years = (re.match(r"\d{4}(?!\d)", label) for label in fitted.labels(index))
    is_dated = fitted.dataset[index].kind in DATED or fold(index) == "year"
    return is_dated or all(year and YEARS[0] <= int(year[0]) <= YEARS[1] for year in years)
