"""The groups of a table that the fit lacks. It must be evident that they are new, and notes name them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from bayesmodels.data.labels import may_be_numbered, number_in
from bayesmodels.data.tables import fold
from bayesmodels.data.types import DATED
from bayesmodels.errors import InputError, Where, listing
from bayesmodels.model import expr as e
from bayesmodels.model.clocks import YEARS
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.expr import Column, Expr, IndexMap
from bayesmodels.model.plate_keys import Of

_ACCENTS = re.compile("[\u0300-\u036f]")
_PADDING = re.compile(r"(?<![\d.])0+(?=\d)|(\.\d+?)0+(?!\d)")
_SEPARATORS = re.compile(r"(?<=[^\W_])(?:[ _'’.]+|-)(?=[^\W_])")
_STEM = re.compile(r".*?(?=\d+[.,]\d+$)")
_BESIDE_A_LETTER = re.compile(r"(?<=\D) | (?=\D)")


def check_new_labels(placed: Expr, table: Columns) -> None:
    for column in _with_new_labels([placed], table):
        _check_no_twin(column, table)


def check_new_in_each_row(placed: Expr, table: Columns, fitted: Columns, groups: set[str]) -> None:
    """A grid's cells may well be new sites. As new years, they would average away the year's effect on a total."""
    read = [use for use in placed.uses if use.way is not As.ROW and not fitted.is_constant_within(use, ())]
    described = {index for index in groups if any(fitted.is_constant_within(use, (index,)) for use in read)}
    effects = [new for at in _drawn_at([placed]) if (new := _new_in_each_row(at)) and new <= groups]
    units = {index for index in described.union(*effects) if not _is_time(index, fitted)}  # what a row could be
    evident = described | units if len(units) == 1 else described
    evident = {index for index in evident if not any(_spans(index, unit, read, fitted) for unit in units - {index})}
    # An effect of a site and a year is new in each row if the site is.
    if unclear := [index for new in effects if new.isdisjoint(evident) for index in new]:
        index = min(unclear, key=lambda index: (not _is_time(index, fitted), len(fitted.labels(index)), index))
        what = f"this table has no column `{index}`, and nothing shows that each row is another `{index}`."
        fix = f"For the same one in all rows, set it, as in mu({index}=new). Otherwise add the column."
        raise InputError(what, fix, Where(table.dataset.tables[0].name))


def check_rows_are_one_group(index: str, placed: Expr, table: Columns, fitted: Columns) -> None:
    """`site=new` is one new site in all rows. For a grid, it would have every cell occupied, or none."""
    if index not in fitted.dataset or _is_time(index, fitted):
        return
    own = [use for use in sorted(placed.uses) if use.way is not As.ROW and fitted.is_constant_within(use, (index,))]
    for use in [Use(index, As.LEVEL), *(use for use in own if not fitted.is_constant_within(use, ()))]:
        if use.column in table.dataset.names and not table.is_constant_within(use, ()):
            what = f"`{index}=new` is one {index} in all the rows, but they differ in `{use.column}`."
            fix = f"For another {index} in each row, do not set it, and give the table no column `{index}`."
            raise InputError(what, fix, Where(table.dataset.tables[0].name))


def new_label_notes(placed: Iterable[Expr], table: Columns, title: str) -> list[str]:
    notes = []
    for column in _with_new_labels(placed, table):
        labels = table.labels(column)
        new = listing(f"`{labels[level]}`" for level in _new_levels(column, table))
        notes.append(f"In {title}, each `{column}` that the fit lacks is a new group: {new}.")
    return notes


def table_notes(exprs: Iterable[Expr], tables: Mapping[str, Columns]) -> list[str]:
    """For the reductions `over=` each table."""
    reductions = [node for node in e.walk(*exprs) if isinstance(node, e.Reduce) and node.plate.kind is Of.TABLE]
    notes = []
    for name, table in tables.items():
        placed = [part for node in reductions if node.plate.owner == name for part in node.elsewhere]
        notes += new_label_notes(placed, table, f"`{name}`")
        for index in sorted({index for at in _drawn_at(placed) for index in _new_in_each_row(at)}):
            if table.fitted and index in table.fitted.dataset.names:
                notes.append(f"`{name}` has no column `{index}`, so each of its rows is a new `{index}`.")
    return notes


def _drawn_at(placed: Iterable[Expr]) -> list[IndexMap]:
    nodes = list(e.walk(*placed, inline_only=True))
    of_functions = [node.at for node in nodes if isinstance(node, e.Smooth) and node.new_law]
    return [node.ref.at for node in nodes if isinstance(node, e.Unseen)] + of_functions


def _new_in_each_row(at: IndexMap) -> set[str]:
    return {index for index, level in zip(at.plate.indices, at.args) if any(use.way is As.ROW for use in level.uses)}


def _with_new_labels(placed: Iterable[Expr], table: Columns) -> list[str]:
    """Under `--new` a subscript is no bare column, since every label is then new."""
    subscripts = (subscript for at in _drawn_at(placed) for subscript in at.args)
    columns = {own.name for own in subscripts if isinstance(own, Column) and own.way is As.LEVEL}
    return sorted(name for name in columns if not table.counts_steps(name) and _new_levels(name, table))


def _new_levels(column: str, table: Columns) -> list[int]:
    assert table.fitted
    levels = table.values(Use(column, As.LEVEL))
    return np.unique(levels[levels >= len(table.fitted.labels(column))]).astype(int).tolist()


@lru_cache(maxsize=1)  # each definition that is predicted asks again, and a grid may have a million labels
def _check_no_twin(column: str, table: Columns) -> None:
    labels, levels, first = table.labels(column), table.values(Use(column, As.LEVEL)), dict[str, int]()
    twins = [first.setdefault(_outline(label), level) for level, label in enumerate(labels)]
    is_in_table = np.isin(np.arange(len(labels)), levels)
    for level in _new_levels(column, table):
        twin = twins[level]
        if twin == level or _goes_on_counting(labels[level], labels[twin], labels):
            continue
        # Side by side, plots 1.1 and 1.10 are two, whichever was fitted.
        if not (is_in_table[twin] and number_in(labels[level]) is not None):
            what = f"has a label that is nearly `{labels[twin]}`"
            fix = "If it is the same group, spell it alike. If not, give it a label that is clearly another."
            raise table.error(column, what, np.flatnonzero(levels == level), fix)


def _goes_on_counting(label: str, twin: str, labels: Sequence[str]) -> bool:
    """Plot 1.10 comes after 1.9, and is not 1.1. The other way round, a spreadsheet may have dropped the zero."""
    if label.rstrip("0") != twin or not (stem := _STEM.match(label)):
        return False
    return may_be_numbered(label.removeprefix(stem[0]), {own.removeprefix(stem[0]) for own in labels})


def _outline(label: str) -> str:
    """Without accents, padding zeros and separators. `1-11` is still not `11-1`."""
    if label.isdecimal():
        return label.lstrip("0") or "0"
    text = _PADDING.sub(r"\1", _ACCENTS.sub("", unicodedata.normalize("NFKD", fold(label))))
    return _BESIDE_A_LETTER.sub("", _SEPARATORS.sub(" ", text))


def _spans(index: str, unit: str, read: list[Use], fitted: Columns) -> bool:
    """Whether one level holds many rows that are each a `unit`, as a year or a region does sites."""
    is_finer = fitted.is_constant_within(Use(index, As.LEVEL), (unit,))
    own = (use for use in read if fitted.is_constant_within(use, (unit,)))
    return _is_time(index, fitted) or (is_finer and not all(fitted.is_constant_within(use, (index,)) for use in own))


def _is_time(index: str, fitted: Columns) -> bool:
    years = (re.match(r"\d{4}(?!\d)", label) for label in fitted.labels(index))
    is_dated = fitted.dataset[index].kind in DATED or fold(index) == "year"
    return is_dated or all(year and YEARS[0] <= int(year[0]) <= YEARS[1] for year in years)
