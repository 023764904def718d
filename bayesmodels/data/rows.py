"""Finds lines that are no rows, and refuses rows whose cells may have slid along."""

import re
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from bayesmodels.data.cells import NO_NUMBER
from bayesmodels.data.doubts import BROKEN_FORMULA
from bayesmodels.data.formats import NUMBER
from bayesmodels.data.tables import fold
from bayesmodels.errors import InputError

_MARKED_AS_REMARK = r"(?i)#+ \D|[*†‡]+ ?\S+ \S|(?:notes?|source|nb|n\.b\.) ?:"
_WORDS_IN_A_SENTENCE = 4
_RULE = r":?[-=_]{2,}:?"
_NO_LABEL = r"#\D.*|.*:|\(.*\)|\.{2,}|…|\*{2,}|END|EOF"
_CANVAS = "Student", "Points Possible"


def check_rows_above(top: list[list[str]], row: int, is_wanted: Callable[[str], bool]) -> None:
    """What stands above the header is passed over, so it must be no data. The header is `top[row]`."""
    if not row:
        return
    names = [{place for place, cell in enumerate(cells) if is_wanted(fold(cell))} for cells in top[: row + 1]]
    numbers = [{place for place, cell in enumerate(cells) if re.fullmatch(NUMBER, cell)} for cells in top]
    for above, places in enumerate(names[: row - 1]):
        is_filled = not places <= names[above + 1] and all(top[above + 1][place] for place in places)
        if is_filled and (len(places) > 1 or (len(names[row]) == 1 and places & numbers[above + 1])):
            what = f"rows {above + 1} and {row + 1} both look like a header, each with rows under it."
            raise InputError(what, "Put all the rows under one header, or remove the table that is not the data.")
    numeric = set().union(*numbers[row + 1 :])
    is_dated_title = row == 1 and len(numbers[0]) == 1 and any(re.fullmatch(r"(19|20)\d\d", cell) for cell in top[0])
    if all(own and own <= numeric for own in numbers[:row]) and not is_dated_title:
        for column in ([fold(cell) for cell in column] for column in zip(*filter(any, top))):
            if all(column) and column == sorted(column):
                what = f"the header is in row {row + 1}, as if it had been sorted along with the data."
                raise InputError(what, "Move it to the top, or remove the rows above it.")


def subheads(top: list[list[str]], row: int) -> int:
    """How many rows under the header `top[row]` belong to it, in an export of Qualtrics, SurveyMonkey or Canvas."""
    under = top[row + 1 : row + 3]
    for count, cells in enumerate(under, start=1):
        if any(cell.startswith('{"ImportId":') for cell in cells) or (*top[row][:1], *cells[:1]) == _CANVAS:
            return count
    first = dict(zip(top[row], under[0])) if under else {}
    is_qualtrics = first.get("StartDate") == "Start Date" or first.get("ResponseId") == "Response ID"
    has_no_respondent = "" in (first.get("Respondent ID"), first.get("respondent_id"))
    is_survey_monkey = has_no_respondent and not {"Response", "Open-Ended Response"}.isdisjoint(first.values())
    return int(is_qualtrics or is_survey_monkey)


def comments(grid: pd.DataFrame, filled: np.ndarray, first: int) -> list[int]:
    """The positions of comments and footnotes, each alone in its row. `first` is the first column with a title."""
    counts = filled.sum(axis=1)
    found: list[int] = []
    for place in np.flatnonzero(filled[counts == 1].any(axis=0)):
        cells, is_alone, is_data = grid[place], filled[:, place] & (counts == 1), filled[:, place] & (counts > 1)
        marked = _remarks(cells, is_alone, is_data)
        if place < first:  # here stand the rows' names, or nothing
            words, follows_gap = cells.str.count(r"\S+").to_numpy(), np.roll(counts == 0, 1)
            has_names = cells[is_data].str.contains("[A-Za-z]").any()
            may_be_name = has_names & ~follows_gap & (words < _WORDS_IN_A_SENTENCE)
            found += [*marked, *np.flatnonzero(is_alone & ~may_be_name & (words > words[is_data].max(initial=0)))]
        else:  # further right, a note between the rows may be that of a site with no visits
            found += [*(marked if place == first else marked[marked > np.flatnonzero(counts > 1).max(initial=0)])]
    return found


def _remarks(cells: pd.Series, is_alone: np.ndarray, is_data: np.ndarray) -> np.ndarray:
    """The positions of the lone cells that are marked as comments."""
    lone = np.flatnonzero(is_alone)
    marked = lone[cells.iloc[lone].str.match(_MARKED_AS_REMARK).to_numpy(dtype=bool)]
    # In a list of species, a star may mark those that are not native.
    if not (len(marked) and is_data.any()) or cells[is_data].str.match(_MARKED_AS_REMARK).any():
        return marked[:0]
    # Unlike a footnote, such a label stands among the others, and is no wordier.
    words, data = cells.str.count(" ").to_numpy(), np.flatnonzero(is_data)
    is_among_labels = (data[0] < marked) & (marked < data[-1]) & (words[marked] <= words[data].max())
    return marked[~(is_among_labels & cells.iloc[marked].str.match(r"[*†‡][A-Za-z]").to_numpy(dtype=bool))]


def unmarked_notes(cells: pd.Series, is_alone: np.ndarray) -> np.ndarray:
    """Which cells are alone in their rows, wordier than the others, and long or set apart."""
    if is_alone.all() or not cells[is_alone].str.contains(" ").any():
        return np.zeros_like(is_alone)
    words, rows = cells.str.count(" ").to_numpy() + 1, cells.index.to_numpy()
    stands_apart = (np.diff(rows, prepend=rows[0]) > 1) & (rows > rows[~is_alone][-1])
    return is_alone & (words > words[~is_alone].max()) & (stands_apart | (words >= _WORDS_IN_A_SENTENCE))


def rules(grid: pd.DataFrame, first: int) -> np.ndarray:
    """The positions of lines that are drawn across the table, as under a header in Markdown."""
    rows = grid[grid[first].str.fullmatch(_RULE)]
    return rows.index[(rows.map(lambda cell: not cell or bool(re.fullmatch(_RULE, cell)))).all(axis=1)].to_numpy() - 1


def check_headings(cells: pd.Series, is_alone: np.ndarray, banners: list[int], width: int, lacks_much: bool) -> None:
    """A label alone in its row is a group with no data, unless it is written or placed as a heading or footer is."""
    is_data = ~is_alone & (cells != "").to_numpy()
    if not (is_alone.any() and is_data.any()):
        return
    has_digit = cells.str.contains(r"\d").to_numpy(dtype=bool)
    # `N12` has the shape of `SW3`.
    shapes = cells.mask(has_digit, cells.str.replace(NUMBER, "0", regex=True).str.replace("[A-Za-z]+", "A", regex=True))
    is_new = is_alone & ~(shapes.isin(shapes[is_data].unique()) | cells.str.lower().isin(NO_NUMBER)).to_numpy()
    # A word among numbered labels, or a year among words.
    is_odd = ~np.isin(has_digit, has_digit[is_data]) & (~has_digit | (shapes == "0").to_numpy())
    if width == 2 and not (is_new[0] and is_new[1:-1].any()):  # `Control` before or after `T1` and `T2`, with no value
        is_odd[[0, -1]] &= has_digit[[0, -1]]
    is_unlike = is_odd | cells.str.fullmatch(_NO_LABEL).to_numpy(dtype=bool)
    follows_gap = np.diff(cells.index, prepend=cells.index[0]) > 1
    starts_a_group = (cells == cells.shift(-1)).to_numpy(dtype=bool)
    is_set_apart = (follows_gap & ~starts_a_group & ~follows_gap[is_data].any()) | cells.index.isin(banners)
    if len(found := cells[is_new & (is_unlike | is_set_apart | _start_sections(cells, is_new, is_data, lacks_much))]):
        what = f"row {found.index[0]} holds only `{found.iloc[0][:60]}`, which looks like a heading or a note."
        fix = "Remove it, or give headings a column of their own. If it is data, write NA in another of its cells."
        raise InputError(what, fix)


def _start_sections(cells: pd.Series, is_new: np.ndarray, is_data: np.ndarray, lacks_much: bool) -> bool:
    """Sections start at the top, and break the labels' order. So may sites with no data, so it takes a further sign."""
    if not (is_new[0] and is_new.sum() > 1 and is_data[-1]) or (is_new[1:] & is_new[:-1]).any():
        return False
    labels, own = cells.str.lower().to_numpy(), cells[is_data]
    goes_back = labels[1:] < labels[:-1]
    is_in_order = not (goes_back & is_data[1:] & is_data[:-1]).any()
    signs = lacks_much, is_in_order, own.str.contains(r"\d").any(), own.duplicated().any()
    return bool(goes_back.any() and any(signs))


def check_further_headers(body: pd.DataFrame, header: list[str]) -> None:
    """Among numbers such a row is an error anyway. Among labels it would be one more of each."""
    if len(header) < 2 or body.empty:
        return
    if max(map(len, header)) > 1:  # `y` and `n` are answers too
        again = body[body.iloc[:, -1] == header[-1]].map(lambda cell: cell.lstrip("\ufeff"))
        if len(rows := again.index[(again == header).all(axis=1)]):
            raise InputError(f"row {rows[0]} repeats the header.", "Remove it.")
    if _are_units(body.iloc[0]) and not any(map(_are_units, (row for _, row in body.iloc[1:10].iterrows()))):
        raise InputError(f"row {body.index[0]} holds units, and no data.", "Remove it, or move it above the header.")


def _are_units(row: pd.Series) -> bool:
    return all(re.fullmatch(r"|\(.*\)|\[.*\]", cell) for cell in row) and sum(map(bool, row)) > 1


def check_commented_rows(cells: pd.Series, is_alone: np.ndarray) -> None:
    """R and NumPy pass over a line that starts with `#`. If most do, it is part of their labels."""
    marked = cells[cells.str.startswith("#") & ~is_alone]
    marked = marked[~marked.str.fullmatch(BROKEN_FORMULA) & (marked != "#N/A")]
    # `#2` and `#102b` are labels, unless the first stands among plain numbers.
    if len(marked):
        marked = marked[~marked.str.match(r"#\d+[A-Za-z]" if cells.str.match(r"\d").any() else r"#\d")]
    if 0 < len(marked) < (cells != "").sum() / 2:
        what = f"row {marked.index[0]} starts with `#`, so it could be data or be meant to be left out."
        raise InputError(what, "Remove the row, or the `#`.")


def note_error(notes: pd.Series) -> InputError:
    fix = "If it is a note, remove it or start it with `# `. If it is data, write NA in another of its cells."
    return InputError(f"row {notes.index[0]} holds only `{notes.iloc[0][:60]}`, which looks like a note.", fix)


def check_full_rows(widths: np.ndarray, rows: np.ndarray, width: int) -> None:
    """Between spaces, a blank cell leaves no trace, and a label of two words is two cells."""
    if len(uneven := rows[widths[rows] != width]):
        what = f"row {uneven[0] + 1} has {widths[uneven[0]]} cells between spaces, and the header has {width}."
        raise InputError(what, "Write NA for a missing value and quote text with spaces, or save the file as CSV.")


def check_long_rows(last: pd.Series, is_longer: np.ndarray) -> None:
    """The comma in `1,200` pushes a number into a last column of notes, and only a blank beyond the header."""
    if is_longer.any() and not is_longer.all():
        is_number = last.str.fullmatch(NUMBER).to_numpy(dtype=bool)
        if is_number.any() and not is_number[~is_longer].any():
            what = f"row {last.index[is_number][0]} has more cells than the header has names."
            raise InputError(what, "If a number holds a comma, write it with a decimal point and no other mark.")


def check_short_rows(body: pd.DataFrame, widths: pd.Series, header: list[str], wanted: Collection[str]) -> None:
    """A row may stop early if its last cell could not belong further on. `widths` are indexed as `body` is."""
    used = set(map(fold, wanted))
    for width in sorted(set(widths[(widths > 1) & (widths < len(header))])):
        last = body.loc[widths.index[widths == width], width - 1]
        lacking = pd.concat([body[place] for place in range(width, len(header))])
        are_numbers = lacking[lacking != ""].str.fullmatch(NUMBER)
        words_matter = not are_numbers.all() and used.intersection(map(fold, header[width - 1 :]))
        # A word that longer rows have in this column, and never further on, has not slid.
        in_full_rows = body.loc[widths.index[widths > width], width - 1]
        is_in_place = last.isin(in_full_rows) & ~last.isin(lacking)
        could_slide = np.where(last.str.fullmatch(NUMBER), are_numbers.any(), bool(words_matter) & ~is_in_place)
        if len(rows := last.index[could_slide]):
            what = (
                f"row {rows[0]} has {width} cells and the header has {len(header)}, so it is unclear which is missing."
            )
            raise InputError(what, "Give every row all its cells, with a blank or NA for a missing value.")
