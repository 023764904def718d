"""The columns of a wide sheet that a pattern such as `y*` or `seen_{year}` means, and those that it just misses."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from bayesmodels.data.labels import number_in
from bayesmodels.data.tables import Table, fold, matching
from bayesmodels.errors import InputError, Source, listing
from bayesmodels.language.tokens import normal_name

type Step = tuple[str, ...]
"""What one header has in the places of the braces."""

VISIT = "visit"
_NUMBER = r"\d+(?:[.,]\d+)?"
_CONTROLS = ("control", "ctrl", "placebo", "untreated", "vehicle", "baseline")
_HALF_A_CENTURY, _YEARS_BETWEEN_SURVEYS, _YEARS_BETWEEN_CLOSE_SURVEYS = 50, 10, 2
BRACES = re.compile(r"\{\s*([^{}]*?)\s*\}")
DIGITS = re.compile(r"digits\(\s*`?(.*?)`?\s*\)")
_MONTH = "(?i:(jan|feb)(r?uary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sept?|(sept|nov|dec)(ember)?|oct(ober)?)"
_YEAR = re.compile(rf"X?(\d\d?[/.-]\d\d?[/.-])?(19|20)\d\d([\d/.: -]*\d)?|{_MONTH}[-. ]\d+")
"""Such as `X2019`, `2019.0`, `2019/20`, `May-19` and dates."""


def sheet_column(source: Source) -> str:
    """The column, or the pattern of columns, that an entry reads."""
    return digits[1] if (digits := DIGITS.fullmatch(source.text)) else source.text


def columns_of(source: Source, table: Table) -> list[str]:
    if BRACES.search(source.text):
        found = list(filter(_pattern(source).fullmatch, table.cells.columns))
        if not BRACES.fullmatch(source.text):
            return found
        if any(map(str.isdecimal, found)):  # `{year}` finds `2019`, but not `area`
            return [name for name in found if re.match(r"\d|\W+\d[\d.,]*\W*$", name)]
        return [name for name in found if fold(name) != "site" and not table.counts_rows(name)]
    # Here `*` stands for the visit's number, so that `y*` does not pick `year`.
    found = matching(sheet_column(source), table.cells.columns, wildcard=r"[._ ]?\d+")
    if _crosses_a_century(found):
        return sorted(found, key=lambda title: (numbers_in(title)[-1] + _HALF_A_CENTURY) % 100)
    return found if _wraps_round(found) else sorted(found, key=numbers_in)


def _crosses_a_century(texts: Iterable[str], are_years: bool = False) -> bool:
    """As `y98`, `y99` and `y00` do, in any order. Rising numbers such as `d00`, `d30` and `d90` may well be days."""
    ends = [re.search(r"(?<![\d.,])\d\d$", text) for text in texts]
    if not all(ends):
        return False
    written = [int(end[0]) for end in ends if end]
    if are_years and any(earlier - later > _HALF_A_CENTURY for earlier, later in pairwise(written)):
        return True
    years = sorted(written)
    has_gap = any(later - earlier > _HALF_A_CENTURY for earlier, later in pairwise(years))
    longest_step = _YEARS_BETWEEN_SURVEYS if are_years or written != years else _YEARS_BETWEEN_CLOSE_SURVEYS
    return has_gap and years[0] + 100 - years[-1] <= longest_step


def _wraps_round(titles: list[str]) -> bool:
    """As the months 11, 12, 1 and 2 do: they rise but for one fall, and leave a gap."""
    numbers = [own[-1] for own in map(numbers_in, titles) if own]
    falls = sum(later < earlier for earlier, later in pairwise(numbers))
    return falls == 1 and numbers[0] > numbers[-1] + 1 and min(numbers) <= 1


def visit_numbers(headers: list[str]) -> list[int]:
    """What `*` stands for in each."""
    return [numbers_in(header)[-1] for header in headers]


def numbers_in(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d{1,18}", fold(name))]


def _pattern(source: Source) -> re.Pattern[str]:
    """Braces right beside a letter stand for a number, so that `y{visit}` does not pick `year`."""
    pieces = BRACES.split(normal_name(source.text))
    texts, names = pieces[::2], pieces[1::2]
    if len(set(names)) < len(names) or len(names) > 3 or not all(map(str.isidentifier, names)) or "" in texts[1:-1]:
        fix = "Use up to three different names, with something between them, as in seen_{year}_{visit}."
        raise InputError(f"`{source.text}` is not a pattern of columns.", fix, source.locate())
    pattern = re.escape(texts[0])
    for before, after in pairwise(texts):
        pattern += (f"({_NUMBER})" if before[-1:].isalpha() or after[:1].isalpha() else "(.+?)") + re.escape(after)
    return re.compile(pattern, re.IGNORECASE)


def steps_of(source: Source, headers: list[str]) -> tuple[tuple[str, ...], list[Step]]:
    """The names in braces, sorted, and what each header has in their places."""
    found = [match.groups() for match in map(_pattern(source).fullmatch, headers) if match]
    labels = dict(zip(BRACES.findall(normal_name(source.text)), zip(*found)))
    for index, own in labels.items():
        words = [header for header, label in zip(headers, own) if number_in(label) is None]
        if words and any(map(str.isdecimal, own)):
            what = f"the column `{words[0]}` fits this pattern, but unlike the others it has no number for `{index}`."
            raise InputError(what, "Rename it.", source.locate())
        undated = [header for header, label in zip(headers, own) if not _YEAR.fullmatch(label)]
        if words and undated and len(own) - len(undated) > 1:
            what = f"the column `{undated[0]}` fits this pattern, but unlike the others it names no year or date."
            raise InputError(what, "Move it to a file of sites, or head the others with bare years.", source.locate())
        if any(map(str.isdecimal, own)):
            _check_not_renamed(source, headers, own)
            if _crosses_a_century(dict.fromkeys(own), are_years=fold(index) in ("year", "yr")):
                what = f"the columns {listing(headers, 4)} seem to pass the year 2000, which would count as 0."
                raise InputError(what, "Write the years in full.", source.locate())
            labels[index] = tuple((label.lstrip("0") or "0") if label.isdecimal() else label for label in own)
    indexes = tuple(sorted(labels))
    steps = list(zip(*(labels[index] for index in indexes)))
    if len(twice := np.flatnonzero(pd.Series(steps).duplicated(keep=False))):
        what = f"the columns {listing(headers[n] for n in twice)} stand for the same {' and '.join(indexes)}."
        raise InputError(what, "Each needs a column of its own.", source.locate())
    return indexes, steps


def _check_not_renamed(source: Source, headers: list[str], labels: tuple[str, ...]) -> None:
    """R and pandas turn a second column `2019` into `2019.1`."""
    for header, label in zip(headers, labels):
        if label.endswith(".1") and label != "0.1" and label.removesuffix(".1") in labels:
            what = f"the column `{header}` could stand for that number, or repeat the title {label.removesuffix('.1')}."
            raise InputError(what, f"If it is that number, write {label}0.", source.locate())


def check_none_left_out(source: Source, headers: list[str], steps: list[Step], sheet: Table) -> None:
    """`y3 (rain)` is a visit that `y*` would miss, unless there is a `y3` too. So is the first of `y`, `y.1`, `y.2`."""
    if not (pattern := re.fullmatch(r"([^*{]+)(\*|(?<=[^\W\d_])\{[^{}]*\})", source.text)):
        return
    if not all(label.isdecimal() for step in steps for label in step):
        return
    stem, names = pattern[1], list(sheet.cells.columns)
    numbers, missed = set(visit_numbers(headers)), []
    for name in matching(f"{stem}*", names, wildcard=r"[\W_]*[0-9]{1,18}(\D.*)?"):
        number = numbers_in(fold(name).removeprefix(fold(stem)))[0]
        if number > 0 and number not in numbers and {number - 1, number + 1} & numbers:
            missed.append(name)
    before = names[: names.index(headers[0])]
    is_repeat = min(numbers) == 2 or headers[0].endswith(".1")  # as R and pandas number a repeated title
    if is_repeat and "x" not in map(fold, before):  # beside `x`, `y` is a coordinate
        missed += matching(stem.rstrip("._ "), before[-1:])
    if missed:
        what = f"the column `{missed[0]}` looks like a visit, but `{source.text}` does not find it."
        raise InputError(what, "Rename it, or list the columns.", source.locate())


def check_no_near_miss(source: Source, headers: list[str], steps: list[Step], others: list[str]) -> None:
    """`Week3` is meant by `Week {week}`, `1 day` by `{age} days`, and `Control` or `0` by `{dose} mg`."""
    texts = BRACES.sub("*", fold(source.text)).split("*")
    if len(texts) == 1 or any(number_in(label) is None for step in steps for label in step):
        return
    words = (["", *(f"{word.removesuffix('s')}s?" for word in re.findall(r"[^\W_]+", text)), ""] for text in texts)
    loose = [r"\d+(?:[.,_]\d+)?(?:e.?\d+)?(?!\d)".join(r"[\W_]*".join(own) for own in words)]
    if len(texts) == 2 and {*BRACES.findall(source.text)} - {VISIT, "year"}:
        stem = re.escape(re.split(r"[\W_]", texts[0])[0])
        loose += [rf"(?:{stem}[\W_]*)?(?:{'|'.join(_CONTROLS)})", "0"]
        if texts[1] and not texts[0]:  # in another unit
            loose.append(rf"{_NUMBER} ?[^\W\d]+")
    if missed := [title for title in others if re.fullmatch("|".join(loose), fold(title))]:
        what = f"the column `{missed[0]}` looks like one of {listing(headers, 3)}, but this does not find it."
        raise InputError(what, "If it is one, head it as they are. If not, rename it.", source.locate())


def check_no_merged_titles(source: Source, headers: list[str], sheet: Table) -> None:
    """Saved as text, a year that was merged over two visits heads only the first."""
    in_frame = (title for title, following in pairwise(sheet.cells) if re.fullmatch(r"Unnamed: \d+", following))
    if len(merged := [title for title in (*sheet.before_untitled, *in_frame) if title in headers]) > 1:
        what = f"the columns after {listing(merged, 3)} have no title, and would be left out."
        raise InputError(
            what, "Give each a title of its own, such as 2019_2, in one row. Or remove them.", source.locate()
        )
