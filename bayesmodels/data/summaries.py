"""Refuses totals, means and spare formulas that would count as data."""

import re
from collections.abc import Callable
from itertools import takewhile

import numpy as np
import pandas as pd

from bayesmodels.data.formats import NUMBER, to_floats
from bayesmodels.data.tables import cell_text, fold
from bayesmodels.errors import InputError

_TAIL = 50
_ROWS_IN_A_FOOTER = 6
_LEAST_SPARE_ROWS = 3
_OTHER_TOTALS = r"\w*tota+l\w*|s[ou]mm?a|s[ou]mme|gesamt\w*|ergebnis|yhteensä|celkem|razem|toplam"
_IN_OTHER_LANGUAGES = rf"{_OTHER_TOTALS}|mittelwert|moyenne|promedio|m[eé]dia|gemiddelde?"
_TOTAL_OR_MEAN = rf"(?i)\b(?:(?:sub-?)?totals?|sum|mean|average|avg|overall|all|{_IN_OTHER_LANGUAGES})\b"
_GRAND = "grand (?:average|count|max|min)"
"""The last of Excel's subtotals."""
_OF_A_GROUP = rf"(?:(?:sub-?)?total|sum|average|mean|count|{_IN_OTHER_LANGUAGES})"
_SUBTOTAL = rf"(?i) {_OF_A_GROUP}$|^{_OF_A_GROUP} "
_SUMMARY = re.compile(rf"((?:grand |sub-?)?totals?|sum|average|avg\.?|mean|median|{_GRAND})(?: ?\(.*\))?:?")
_STATISTIC = re.compile(rf"{_SUMMARY.pattern}|(?:n|count|sd|se|s\.d\.|std|stdev|min|max|minimum|maximum|\d\d%):?")
_SPREADS: dict[str, Callable[[np.ndarray], float]] = {
    "n|count": len,
    "min|minimum": np.min,
    "max|maximum": np.max,
    r"sd|s\.d\.|std|stdev": lambda values: values.std(ddof=1),
    "se|sem": lambda values: values.std(ddof=1) / np.sqrt(len(values)),
}
_LABEL_COLUMNS = 3
"""A summary's name is looked for this far from the left."""
_OF_ALL = 2
"""After the rows above, and those below."""
_BY_CHANCE = 2
"""A count with no name of a total must pass all the others by more than this."""
_FINE_ROUNDING = 0.05
"""In sds. A mean that is rounded more coarsely is often met by chance."""


def check_summary_rows(body: pd.DataFrame, last_title: str) -> None:
    """Its columns are text or floats."""
    by_name = _closing_summary, _named_summary, _subtotals, _closing_spreads
    finders = *by_name, _unnamed_total, _unlabelled_summary, _footer
    if found := next(filter(None, (find(body) for find in finders)), None) or _margin(body, last_title):
        row, sign = found
        what = f"row {body.index[row]} {sign}, so it looks like a summary of other rows."
        raise InputError(what, "Remove it. If it is data, move it higher up or name it otherwise.")
    if start := _start_of_spare_formulas(body):
        number = body.index[start]
        what = f"from row {number} on there is only 0 or FALSE, as formulas and checkboxes give below the data."
        raise InputError(what, "Remove those rows. If they are data, fill in their first column.")


def total_column(labels: list[tuple[str, ...]], cells: np.ndarray) -> int | None:
    """Among columns to be stacked. `sum` may be the summer, and `Total P` a nutrient, so those must add up too."""
    for place, own in enumerate(labels):
        if any(re.fullmatch(r"(?i)(grand |row )?totals?", label) for label in own):
            return place
        is_named = re.search(_TOTAL_OR_MEAN, " ".join(own).replace("_", " "))
        if is_named or (place in (0, len(labels) - 1) and not "".join(own).isdecimal()):
            numbers = np.nan_to_num(_numbers(pd.Series(cells.ravel(), dtype=str))).reshape(cells.shape)
            has_several = np.sum(np.count_nonzero(numbers, axis=1) > 2) > _BY_CHANCE
            if (numbers[:, place].any() if is_named else has_several) and np.allclose(
                2 * numbers[:, place], numbers.sum(axis=1)
            ):
                return place
    return None


def _start_of_spare_formulas(body: pd.DataFrame) -> int | None:
    """Where the first two columns end together, if all that follows is 0, FALSE or blank."""
    if body.shape[1] < 3 or body.empty or cell_text(body.iloc[-1, 0]):
        return None
    is_filled = (body.iloc[:, :2].notna() & (body.iloc[:, :2] != "")).to_numpy()
    end = int(is_filled[:, 0].sum())
    if not is_filled[:end].all() or len(body) - end < _LEAST_SPARE_ROWS:
        return None
    below = {fold(cell_text(cell)) for _, cells in body.iloc[end:].items() for cell in cells.unique()}
    return end if below <= {"", "0", "0.0", "0.00", "false"} and below != {""} else None


def _closing_summary(body: pd.DataFrame) -> tuple[int, str] | None:
    """A row such as `Total`, with only notes and further statistics under it."""
    tail = [[fold(text) for text in map(cell_text, row) if text] for row in body.tail(_TAIL).to_numpy().tolist()]
    fullest = max(map(len, tail), default=0)
    for place in range(len(tail) - 1, 0, -1):
        row = tail[place]
        for word in filter(_SUMMARY.fullmatch, row):
            if not any(word in above for above in tail[:place]):
                return len(body) - len(tail) + place, f"says `{word.rstrip(':')}`"
        is_note = len(row) < max(fullest, 1) and not any(re.fullmatch(NUMBER, cell) for cell in row)
        if not (is_note or _STATISTIC.fullmatch(row[0])):
            break
    return None


def _margin(body: pd.DataFrame, last_title: str) -> tuple[int, str] | None:
    """A pivot table's last row has the title of its last column. It sums up the records, and not the cells."""
    if len(body) > 1 and re.fullmatch(_TOTAL_OR_MEAN, last_title) and cell_text(body.iloc[-1, 0]) == last_title:
        return len(body) - 1, f"says `{fold(last_title)}`"
    return None


def _closing_spreads(body: pd.DataFrame) -> tuple[int, str] | None:
    """Last rows such as `Min` and `SD`. `N` and `SE` are labels too, so their numbers must bear that out."""
    for _, labels in body.iloc[:, :_LABEL_COLUMNS].select_dtypes(exclude=float).items():
        last = [fold(label).rstrip(":") for label in labels.tail(len(_SPREADS))]
        named = list(takewhile(bool, map(_spread_called, reversed(last))))[::-1]
        if not named or (start := len(body) - len(named)) < 3:
            continue
        stated, expected = [], []
        for numbers in map(_numbers, (cells for _, cells in body.items())):
            if len(above := numbers[:start][~np.isnan(numbers[:start])]) > 2:
                stated.append(numbers[start:])
                expected.append([spread(above) for spread in named if spread])
        is_given = ~np.isnan(stated)
        given, true = np.array(stated)[is_given], np.array(expected)[is_given]
        is_telling = len(set(named)) > 1 or (len(given) > 1 and (given % 1 > 0).all())
        if is_telling and len(set(given)) > 1 and np.allclose(given, true, rtol=0.01, atol=0):
            return start, f"says `{last[-len(named)]}`"
    return None


def _spread_called(label: str) -> Callable[[np.ndarray], float] | None:
    return next((spread for names, spread in _SPREADS.items() if re.fullmatch(names, label)), None)


def _named_summary(body: pd.DataFrame) -> tuple[int, str] | None:
    """Rows named as totals or means, wherever they stand, if their numbers bear that out."""
    for place in body.iloc[:, :_LABEL_COLUMNS].select_dtypes(exclude=float):
        named = np.flatnonzero(body[place].str.contains(_TOTAL_OR_MEAN))
        if 0 < len(named) <= len(body) / 3 and _summarise(body.drop(columns=place), named):
            return named[0], f"says `{fold(body[place].iloc[named[0]])[:60]}`"
    return None


def _subtotals(body: pd.DataFrame) -> tuple[int, str] | None:
    """Rows such as `North Total`, each right under its group, however few rows that has."""
    for place, last in zip(body.columns, body.tail(_ROWS_IN_A_FOOTER).to_numpy().T):
        if not any(isinstance(cell, str) and re.search(_SUBTOTAL, cell) for cell in last):
            continue
        labels = body[place]
        named = np.flatnonzero(labels.str.contains(_SUBTOTAL))
        named = named[np.diff(named, prepend=-2) > 1]  # a grand total follows the last
        if len(named) > 1 and named[0] > 0 and (own := labels.iloc[named]).is_unique:
            if own.str.replace(_SUBTOTAL, "", regex=True).tolist() == labels.iloc[named - 1].tolist():
                return named[0], f"says `{fold(own.iloc[0])[:60]}`"
    return None


def _unlabelled_summary(body: pd.DataFrame) -> tuple[int, str] | None:
    """The only row without a label, if it is the last, and its numbers are totals or means."""
    last = len(body) - 1
    for place in body.columns[:_LABEL_COLUMNS]:
        labels = body[place]
        if last >= 3 and _is_no_label(labels) and (labels.notna() & (labels != "")).iloc[:last].all():
            # Among numbers a blank is a missing value, unless they stand first, or right after the rows' own numbers.
            first = int(cell_text(body.iloc[last, 0]) in (str(last), str(last + 1)))
            is_measured = place > first and not np.isnan(_numbers(labels.head(1))[0])
            if not is_measured and _summarise(body, np.array([last]), _BY_CHANCE):
                return last, "has no label, and holds the total or the mean of its column"
    return None


def _footer(body: pd.DataFrame) -> tuple[int, str] | None:
    """A few last rows under the table's only gap, of which one is a total or a mean, or is labelled as `n` is."""
    gaps = np.flatnonzero(np.diff(body.index) > 1) + 1
    if len(gaps) != 1 or gaps[0] < max(3, len(body) - _ROWS_IN_A_FOOTER):
        return None
    start = int(gaps[0])
    for row in range(start, len(body)):
        label = cell_text(body.iloc[row, 0])
        is_named = label.endswith(":") or label in ("n", "count", "Count", "sd", "SD")
        if is_named and label not in set(body.iloc[:start, 0]):
            return row, f"is set apart, and says `{label}`"
        if body.shape[1] > 1:  # under the gap may stand another group
            may_be_data = bool(label) and len(body) - start > 1
        else:  # or whatever follows a missing value, which has no more digits than the rest
            may_be_data = row > start and len(label) <= body.iloc[:start, 0].map(cell_text).str.len().max()
        if not may_be_data and _summarise(body.iloc[[*range(start), row]], np.array([start]), _BY_CHANCE):
            return row, "is set apart, and holds the total or the mean of its column"
    return None


def _is_no_label(labels: pd.Series) -> bool:
    """Of the last cell. To pandas, the sum of labels is all of them run together."""
    last = cell_text(labels.iloc[-1])
    return not last or (len(last) >= len(labels) - 1 and last == "".join(map(cell_text, labels.iloc[:-1])))


def _summarise(body: pd.DataFrame, rows: np.ndarray, margin: int = 0) -> bool:
    """Whether these rows hold totals in some column, or means in all: of the rows above each, below it, or of all."""
    is_summary = np.isin(np.arange(len(body)), rows)
    blocks, is_at_an_end = np.cumsum(is_summary), (rows < len(rows)) | (rows >= len(body) - len(rows))

    def totals(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(blocks, np.where(is_summary, 0, np.nan_to_num(values)), len(rows) + 1)
        return np.array([sums[:-1], sums[1:], np.full(len(rows), sums.sum())])

    are_means, is_telling = np.ones((3, len(rows)), dtype=bool), False
    for _, cells in body.items():
        if np.isnan(stated := _numbers(cells.iloc[rows])).all():
            continue
        numbers = _numbers(cells)
        if (np.diff(numbers) == 1).all():  # the rows' own numbers
            continue
        sums, counts = totals(numbers), totals(~np.isnan(numbers))
        is_total = np.isclose(stated, sums, rtol=1e-9)
        # Among small counts, one is often the sum of a few others by chance. A total also stands out.
        others = np.nan_to_num(numbers[~is_summary])
        are_counts = not (others % 1).any()
        stands_out = np.abs(stated) > np.abs(others).max() + (margin if are_counts else 0)
        is_exact = not margin and (stated % 1 > 0).all() and (is_total & (counts > 1)).any()  # as beside negatives
        if is_total.any(axis=0).all() and (stands_out.any() or is_exact):
            return True
        decimals = np.array([len(re.sub(r"^[^.,]*[.,]?", "", cell_text(cell))) for cell in cells.iloc[rows].tolist()])
        rounding, sd = 0.5 * 10.0**-decimals, np.nanstd(numbers)
        fewest = 2 if len(rows) > 1 else 3  # one row often lies halfway between two others
        errors = np.abs(stated - sums / np.where(counts >= fewest, counts, np.nan))
        errors[_OF_ALL, ~is_at_an_end] = np.nan  # on a scale from poor to good, `average` is the mean of the others
        are_means &= np.isnan(stated) | (errors <= rounding + 1e-9 * np.abs(stated))
        is_close = errors < np.where(rounding < _FINE_ROUNDING * sd, np.inf, 1e-9 * sd)
        if margin and are_counts:  # so too is one of them often the mean
            is_close &= ~np.isin(stated, others)
        is_telling |= bool(is_close.any(axis=0).all() and len(set(stated)) > len(rows) / 2)
    return is_telling and bool(are_means.any(axis=0).all())


def _unnamed_total(body: pd.DataFrame) -> tuple[int, str] | None:
    """A last number that is the sum of its column, of too many different values for that to be chance."""
    for place in body.columns:
        tail = np.nan_to_num(_numbers(body[place].tail(_TAIL)))
        if len(set(tail[tail > 0])) > 5 and tail.min() >= 0 and 2 * tail[tail > 0][-1] >= tail.sum() * (1 - 1e-9):
            numbers = np.nan_to_num(_numbers(body[place]))
            last = np.flatnonzero(numbers)[-1]
            if np.isclose(numbers[last], numbers[:last].sum(), rtol=1e-9, atol=0):
                return last, "holds the total of its column"
    return None


def _numbers(cells: pd.Series) -> np.ndarray:
    """Roughly read, with NaN for all else."""
    if cells.dtype.kind == "f":
        return np.where(np.abs(cells) < 1e15, cells, np.nan)
    return to_floats(cells.where(cells.str.fullmatch(r"-?[0-9]{1,15}([.,][0-9]+)?")).str.replace(",", "."))
