"""Decides a column's type from all its cells, and how new data for it are written."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesmodels.config.schema import ColumnSettings
from bayesmodels.data.cells import Cells
from bayesmodels.data.formats import (
    CLOCK,
    COMMA,
    DATE_FORMATS,
    GROUPED,
    NUMBER,
    NUMBER_FORMATS,
    POINT,
    WORDS,
    YES_NO,
    convention,
)
from bayesmodels.data.types import DATED, ColumnType, Kind

_NEARLY_A_NUMBER = rf"(?:[<>~$€£]?\s*{NUMBER}\s*%?|#[A-Z/0]+[!?])"
"""Such as `<5`, `12%` and `#DIV/0!`."""


def decide(cells: Cells, settings: ColumnSettings) -> ColumnType:
    missing = None if settings.missing is None else tuple(settings.missing)
    if settings.levels:
        return ColumnType(Kind.LABEL, tuple(settings.levels), missing)
    kind, formats = _kind(cells, missing)
    if kind is Kind.LABEL and missing is None and cells.table.has_bare_na and (cells.texts == "NA").any():
        missing = ("NA",)
    return ColumnType(kind, (), missing, formats)


def adapt(cells: Cells, fitted: ColumnType) -> ColumnType:
    """The type of new cells for a fitted column. They may be written otherwise; if ambiguously, then as it was."""
    if fitted.kind is Kind.LABEL or fitted.kind is Kind.TIME:
        return fitted
    if fitted.kind in DATED:
        formats = _best(cells, DATE_FORMATS, fitted.missing)
    else:
        formats = _number_formats(cells, fitted.missing)
    if fitted.kind is Kind.CONDITION:
        kind, own = _kind(cells, fitted.missing)
        if kind is Kind.CONDITION:
            return replace(fitted, formats=own)
        if WORDS not in fitted.formats:  # a count or a dose may have been only 0 and 1 by chance
            return replace(fitted, kind=Kind.NUMBER, formats=formats)
        return replace(fitted, formats=formats if kind is Kind.NUMBER else fitted.formats)
    conventions = set(map(convention, fitted.formats))
    if (
        fitted.kind is Kind.NUMBER
        and formats
        and conventions
        and conventions.isdisjoint(formats)
        and cells.table.separator
    ):
        return replace(fitted, formats=_best(cells, NUMBER_FORMATS, fitted.missing))  # its separator is no surer sign
    return replace(fitted, formats=tuple(form for form in formats if convention(form) in conventions) or formats)


def settled(cells: Cells, type: ColumnType) -> ColumnType:
    """For a saved column whose type was not kept. What settled `1,200` was another column, or an earlier rule."""
    if type.formats != NUMBER_FORMATS:
        return type
    has_points = cells.texts.str.contains(".", regex=False).any()
    return replace(type, formats=(POINT if has_points else COMMA,))


def _kind(cells: Cells, missing: tuple[str, ...] | None) -> tuple[Kind, tuple[str, ...]]:
    if cells.plain is not None and not missing:
        return _numeric_kind(cells, cells.plain[~np.isnan(cells.plain)]), _number_formats(cells, missing)
    present = cells.present(missing)
    words = set(cells.texts[present].head(100).str.lower())
    if words and _are_yes_no(words):
        return Kind.CONDITION, (WORDS,)
    if words and not cells.texts.str.contains(r"[\d#]").any():  # this spares most labels the rest
        return Kind.LABEL, ()
    formats = _number_formats(cells, missing)
    numbers = cells.read(formats or (POINT,))[0]
    if not np.isnan(numbers[present]).any():
        return _numeric_kind(cells, numbers[present]), formats
    looks_numeric = ~np.isnan(numbers) | cells.texts.str.fullmatch(_NEARLY_A_NUMBER).to_numpy()
    if words <= {*YES_NO, "0", "1"} or _prevail(cells, looks_numeric, present):
        return Kind.NUMBER, formats
    formats = _best(cells, DATE_FORMATS, missing)
    days = cells.read(formats)[0]
    if _prevail(cells, ~np.isnan(days), present):
        return Kind.TIMESTAMP if (days[present] % 1 > 0).any() else Kind.DATE, formats
    if _prevail(cells, ~np.isnan(cells.read((CLOCK,))[0]), present):
        return Kind.TIME, (CLOCK,)
    return Kind.LABEL, ()


def _numeric_kind(cells: Cells, numbers: np.ndarray) -> Kind:
    if not (len(numbers) and ((numbers == 0) | (numbers == 1)).all()):
        return Kind.NUMBER
    is_padded = cells.is_text and cells.texts.str.match(r"0\d").any()  # `01` names something
    return Kind.NUMBER if is_padded else Kind.CONDITION


def _are_yes_no(words: set[str]) -> bool:
    if words in ({"no", "n"}, {"false", "f"}):  # no fertiliser, and nitrogen
        return False
    return words <= {*YES_NO, "y", "n"} or words <= {*YES_NO, "t", "f"}


def _prevail(cells: Cells, fitting: np.ndarray, present: np.ndarray) -> bool:
    """Whether any other texts are slips. A lone `0` beside `N` and `P` is a label, however often it stands."""
    if fitting[present].all():
        return True
    counts = cells.counts[fitting & present]
    return bool(len(counts) > 1 and 2 * counts.sum() >= cells.counts[present].sum())


def _best(cells: Cells, formats: tuple[str, ...], missing: tuple[str, ...] | None) -> tuple[str, ...]:
    """The formats that read the most texts."""
    present = cells.present(missing)
    scores = [np.count_nonzero(present & ~np.isnan(numbers)) for numbers in cells.read(formats)]
    return tuple(form for form, score in zip(formats, scores) if score == max(scores))


def _number_formats(cells: Cells, missing: tuple[str, ...] | None) -> tuple[str, ...]:
    if not cells.is_text:
        return ()
    has_semicolons = cells.table.separator == ";"
    if cells.plain is not None and cells.table.separator == ",":
        return (POINT,) if (cells.plain > np.floor(cells.plain)).any() else ()
    if cells.plain is not None:
        texts = cells.raw
    elif len(formats := _best(cells, NUMBER_FORMATS, missing)) == 1:
        return formats
    else:
        texts = cells.texts[cells.present(missing) & ~np.isnan(cells.read(formats)).all(axis=0)]
    pointed, has_commas = texts[texts.str.contains(".", regex=False)], texts.str.contains(",", regex=False).any()
    if has_commas:
        others = _sample(cells)
        is_european = has_semicolons and (_has_decimal(",", others) or not _has_decimal(".", others))
        return (COMMA,) if is_european and pointed.empty else NUMBER_FORMATS
    if pointed.empty:
        return ()
    return NUMBER_FORMATS if cells.table.separator != "," and _may_group(pointed, cells) else (POINT,)


def _sample(cells: Cells) -> pd.Series:
    """Of the whole file."""
    return pd.Series(cells.table.cells.head(1000).to_numpy().ravel(), dtype=str)


def _has_decimal(mark: str, texts: pd.Series) -> bool:
    """Whether the mark stands somewhere where it cannot separate thousands."""
    return bool(texts.str.fullmatch(rf"-?(0[{mark}]\d+|\d+[{mark}](\d\d?|\d{{4,}}))").any())


def _may_group(pointed: pd.Series, cells: Cells) -> bool:
    """Whether every point in the column could separate thousands, given how the rest of its file is written."""
    grouped = GROUPED.format(group=".", point=",")
    if not all(texts.str.fullmatch(grouped).all() for texts in (pointed.head(100), pointed)):
        return False
    others = _sample(cells)
    if others.str.fullmatch(r"-?\d{1,3}(\.\d{3})+,\d+").any():
        return True
    if cells.table.separator == ";":
        return others.str.fullmatch(r"-?\d+,\d+").any() or not _has_decimal(".", others)
    return _has_decimal(",", others) and not _has_decimal(".", others)
