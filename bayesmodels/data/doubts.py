"""Cells that can be read, but very likely mean something else. Each check raises an error, or does nothing."""

import re
from itertools import combinations
from string import ascii_lowercase

import numpy as np
import pandas as pd

from bayesmodels.data.cells import DASHES, NA_WORDS, Cells
from bayesmodels.data.formats import COMMA, POINT, lack_zones, may_be_spans, zones
from bayesmodels.data.labels import LAST_ZEROS, may_be_numbered, natural_order
from bayesmodels.data.tables import cell_text
from bayesmodels.data.types import DATED, ColumnType, Kind
from bayesmodels.errors import listing

_NINES = [10**digits - 1 for digits in range(3, 10)]
_LONG_CODES = [*_NINES, *(n - 1 for n in _NINES), *(n - 2 for n in _NINES), 777, 888, 7777, 8888, 6999, 7999]
_LONG_CODES += [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_OF_PROGRAMS = -32768, -32767, 32767, 65535, -(2**31), 1e20
CODES = np.array([*_LONG_CODES, *(-code for code in _LONG_CODES), -99, -9.99, -999.25, *_OF_PROGRAMS])
_FILL_VALUES = 9.9e36, 3.5e38
"""NetCDF and rasters mark a gap with a number of this size, which programs round in many ways."""
_NO_DATES = np.array(["0001-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01", "9999-12-31"], "M8[D]")
"""What spreadsheets and databases make of a blank date."""
_YEARS_APART, _THOUSANDS_APART = 20, 50
_MANY = 10
"""Among fewer numbers, a wide gap says little."""
_JOINED_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_RANGES = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
SHORT_CODES = np.array([99, -9])
"""These are ordinary values too, so they must repeat, or lie much further out."""
_COMPANIONS = np.array([77, 88, 97, 98, -7, -8, -77, -88, -97, -98])
"""Surveys use these beside 99 and -9, for other reasons to have no answer."""
_CODES_AMONG_WORDS = frozenset({"-99", "-999", "-9999", "-99999"})
_MISSING_ELSEWHERE = frozenset({"<null>", *(f".{letter}" for letter in ascii_lowercase)})
"""In ArcGIS, and in Stata."""
BROKEN_FORMULA = r"#[¡¿]?[^ a-z]{3,}[!?]|#NV|#N/[BD]|Err:\d{3}|#{4,}"
"""Such as `#REF!`, in any language."""
_ROUNDED_ID = r"\d([.,]\d{1,5})?E\+1[1-9]|\d[.,]\d+[eE]\+(1[5-9]|2\d)"
"""A spreadsheet saves a number of twelve digits or more like this, and no float keeps more than fifteen."""
_NO_LABELS = {
    BROKEN_FORMULA: ("has a broken formula", "Mend it, or leave it blank."),
    "[\"”〃]|''": ("has a ditto mark", "Write the label out."),
    _ROUNDED_ID: (
        "has long IDs that a spreadsheet has rounded",
        "Different IDs may have become one. Format the column as text, enter them again, and save.",
    ),
}
_ROUNDING_ERROR = r"-?\d+[.,]\d*(0{9}|9{9})\d*[1-9]"
SAME_BUT_FOR_ROUNDING = 1e-14
PADDED_DASH = " - "
"""How a spreadsheet's Accounting and Comma styles write 0."""
_SHARE_OF_ZEROS = 0.2
"""Fewer dashes than this are rather gaps, as on a scale from 1 to 5."""


def suspicious_codes(numbers: np.ndarray) -> list[float]:
    """Values such as -999 that lie far from all the others."""
    numbers, (least, most) = numbers[np.isfinite(numbers)], _FILL_VALUES
    ends = [numbers.min(), numbers.max()] if len(numbers) else []
    suspects = [*CODES, *SHORT_CODES, *(end for end in ends if least < abs(end) < most)]
    if not np.isin(ends, suspects).any():
        return []
    is_code = np.isin(numbers, [*suspects, *_COMPANIONS])
    others, (codes, counts) = numbers[~is_code], np.unique(numbers[is_code], return_counts=True)
    if not len(others):
        return []
    low, high = others.min(), others.max()

    def is_far(code: float, count: int) -> bool:
        if code <= -99 and low >= code / 20:  # as among heights that dip just below the sea
            return True
        gap, ranges = max(low - code, code - high), 5 if code in SHORT_CODES and count == 1 else 1
        return len(others) >= 3 and gap > abs(code) / 2 and gap > ranges * (high - low)

    far = [float(code) for code, count in zip(codes, counts) if is_far(code, count)]
    return far if np.isin(far, suspects).any() else []


def check_numbers(cells: Cells, type: ColumnType, numbers: np.ndarray, fitted: np.ndarray) -> None:
    """`fitted` are the numbers that new data are seen beside."""
    if any("%y" in form for form in type.formats) and not np.isnan(numbers).all():
        fix = "The century could be either. Write the year in full, as in 1955-08-23."
        raise cells.error("has dates with a two-digit year", np.flatnonzero(~np.isnan(numbers)), fix)
    if type.formats == (COMMA,) and not cells.table.separator:
        _refuse_points(cells, numbers)
    if type.formats == (COMMA,) and cells.table.separator != ";" and not len(fitted):
        _refuse_several_answers(cells)
    if cells.plain is None and type.formats in ((POINT,), (COMMA,)) and not len(fitted) and len(numbers) >= _MANY:
        _refuse_slipped_mark(cells, numbers)
    if type.missing and not len(fitted):
        _refuse_ranges(cells, numbers, type.missing)
    if type.kind is Kind.NUMBER and type.missing != ():
        codes = suspicious_codes(np.append(numbers, fitted))
        # A list that fits no cell is a slip. One that does leaves 999 a number, but hardly a further -888.
        if type.missing and (len(fitted) or (cells.declared(type.missing) & ~cells.declared(())).any()):
            codes = [code for code in codes if code <= -99]
        _refuse_codes(cells, np.isin(numbers, codes), type.missing or ())
    if type.kind in (Kind.NUMBER, Kind.CONDITION) and cells.plain is None:
        _refuse_dashes_for_zeros(cells, numbers, fitted, type.missing)
    if type.kind in DATED and type.missing != ():
        _refuse_blank_dates(cells, numbers)


def check_zones(cells: Cells, fitted: Cells | None) -> None:
    """Beside times with an offset, one without could be local time or UTC."""
    has_offset = zones(cells.texts)[0] != 0
    if has_offset.any() and may_be_spans(cells.texts[has_offset]):
        fix = "Keep only the start of a span. Before an offset, write the seconds too, as in 06:00:00-09:00."
        cells.refuse(has_offset, "has what could be a span of time, or a time with an offset from UTC", fix)
    if has_offset.any() or (fitted and zones(fitted.texts)[0].any()):
        what = "has times without an offset from UTC, where others have one"
        cells.refuse(lack_zones(cells.texts), what, "Write them as 2024-03-31 06:30+02:00.")
    if fitted and lack_zones(fitted.texts).any():
        what = "has times with an offset from UTC, where the fitted data have none"
        cells.refuse(has_offset, what, "Write them as the fitted data's clock would.")


def check_no_joined_dates(cells: Cells) -> None:
    """For a column that is calculated with. As numbers, 20240331 and 20240401 lie 70 apart."""
    if not any(re.fullmatch(_JOINED_DATE, cell_text(cell)) for cell in cells.raw.head(100)):
        return
    is_date = cells.texts.str.fullmatch(_JOINED_DATE).to_numpy()
    dates, others = cells.texts[is_date], cells.texts[cells.present(None) & ~is_date]
    if len(dates) > 2 and dates.str[:6].nunique() > 1 and len(others) <= 1:  # one may be a code for a missing date
        what = "seems to hold dates, which as numbers would jump at the end of each month"
        cells.refuse(is_date, what, "Write them as 2024-03-31. If they are no dates, give them in thousands.")


def _refuse_points(cells: Cells, numbers: np.ndarray) -> None:
    """In a workbook or a frame, the number 1.234 may stand beside the text `1,5`. That is a mixture, and no 1234."""
    is_pointed = cells.texts.str.contains(".", regex=False).to_numpy()[cells.codes] & ~np.isnan(numbers)
    if is_pointed.any() and not cells.texts.str.contains(r"\d\.\d+[.,]").any():
        raise cells.error("mixes ways of writing numbers", np.flatnonzero(is_pointed), "Use one throughout.")


def _refuse_slipped_mark(cells: Cells, numbers: np.ndarray) -> None:
    """Among `1.125` and `3.5`, one `2,228` is no 2228. Nor does one `2,23` make thousands of all the others."""
    is_grouped = cells.texts.str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}").to_numpy()[cells.codes] & (
        np.abs(numbers) >= 1000
    )
    large, others = np.abs(numbers[is_grouped]), np.abs(numbers[~is_grouped & ~np.isnan(numbers)])
    if len(large) and (others % 1 > 0).any() and large.min() > _THOUSANDS_APART * others.max():
        fewer = is_grouped if len(large) < len(others) else ~is_grouped & ~np.isnan(numbers)
        fix = "Use one decimal mark throughout. If the marks do separate thousands, leave them out."
        raise cells.error("seems to mix decimal points and decimal commas", np.flatnonzero(fewer), fix)


def _refuse_several_answers(cells: Cells) -> None:
    """Among the answers 1 to 5, `1,3` is two of them. Decimals would not all rise, unless they are halves."""
    has_comma = cells.texts.str.contains(",", regex=False)
    texts, answers = cells.texts[has_comma], sorted(cells.texts[cells.texts.str.fullmatch("[1-9]")])
    are_pairs = texts.isin([f"{first},{last}" for first, last in combinations(answers, 2)])
    if are_pairs.all() and not texts.str.endswith(",5").all():
        fix = "Give each row one answer, or each answer a column of 0 and 1. Write a decimal with a point."
        cells.refuse(has_comma, "has what could be two answers, or a number with a decimal comma", fix)


def _refuse_ranges(cells: Cells, numbers: np.ndarray, missing: tuple[str, ...]) -> None:
    """The code `<0` finds cells that say just that, and no negative number."""
    for code in missing:
        if (limit := re.fullmatch(r"([<>]=?) ?(-?\d+(?:\.\d+)?)", code)) and not (cells.texts == code).any():
            is_past = _RANGES[limit[1]](numbers, float(limit[2]))
            if len(rows := np.flatnonzero(is_past)):
                fix = "`missing` takes no range. List each code, as in [-1, -2]."
                raise cells.error(f"has no cell `{code}`, but numbers in that range", rows, fix)


def _refuse_dashes_for_zeros(
    cells: Cells, numbers: np.ndarray, fitted: np.ndarray, missing: tuple[str, ...] | None
) -> None:
    """Spreadsheets write 0 as a padded dash, and people write a bare one among counts. Then no cell says 0."""
    if (numbers == 0).any() or not (is_dash := (cells.among(DASHES) & ~cells.declared(missing))[cells.codes]).any():
        return
    given = numbers[~np.isnan(numbers)]
    are_counts = (given == 1).any() and not (given % 1).any() and not len(fitted)
    are_zeros = are_counts and (is_dash.mean() >= _SHARE_OF_ZEROS or (given == 1).all())
    if (are_zeros and not _has_dashes_beside_zeros(cells)) or (cells.raw == PADDED_DASH).any():
        rows = np.flatnonzero(is_dash)
        fix = "If it means none, write 0, or take the Accounting or Comma style off the spreadsheet's column.\n"
        fix += f"If it is missing, {_list_as_missing(cells, rows, missing)}"
        raise cells.error("has no 0, but a dash that could stand for it", rows, fix)


def _has_dashes_beside_zeros(cells: Cells) -> bool:
    """Whether some column of the same table has both, so that its writer means a gap by a dash."""
    table = cells.table.cells
    return bool((table.isin(DASHES).any() & table.isin(["0"]).any()).any())


def _refuse_blank_dates(cells: Cells, days: np.ndarray) -> None:
    is_code = np.isin(days, _NO_DATES.astype(float))
    if is_code.any() and len(others := days[~is_code & ~np.isnan(days)]) >= 3:
        gaps = np.maximum(others.min() - days, days - others.max())
        _refuse_codes(cells, is_code & (gaps > max(np.ptp(others), 365 * _YEARS_APART)))


def check_labels(cells: Cells, type: ColumnType, is_label: np.ndarray) -> None:
    """`is_label` says which of the cells' texts are not missing."""
    if type.levels:
        return
    if type.missing != () and (unclear := is_label & cells.among(NA_WORDS | _MISSING_ELSEWHERE)).any():
        fix = f"If it is missing, {_list_as_missing(cells, np.flatnonzero(unclear[cells.codes]), type.missing)}\n"
        fix += f"If it is a label, write `{cells.name}: {{missing: []}}`, or list it among the `levels`."
        cells.refuse(unclear, "has a cell that could be missing or a label", fix)
    for pattern, (what, fix) in _NO_LABELS.items():
        cells.refuse(is_label & cells.texts.str.fullmatch(pattern), what, fix)
    if type.kind is Kind.LABEL and type.missing is None:
        _refuse_codes(cells, cells.among(_CODES_AMONG_WORDS)[cells.codes])
    if type.kind is Kind.NUMBER:
        form = type.formats[:1] or (POINT,)
        _refuse_lost_tenth(cells)
        _refuse_one_number_twice(cells, form)
        if type.missing is None and cells.texts.str.startswith("-").any():
            numbers = cells.read(form)[0][cells.codes]
            _refuse_codes(cells, np.isin(numbers, suspicious_codes(numbers)) & (numbers < 0))  # 999 may be an ID


def _refuse_one_number_twice(cells: Cells, form: tuple[str, ...]) -> None:
    """As labels, the doses `0.3`, `0.30` and `0.30000000000000004` would be three."""
    if not (is_long := cells.texts.str.fullmatch(f"(?:{LAST_ZEROS.pattern}|{_ROUNDING_ERROR})")).any():
        return
    rounded = pd.Series([f"{number:.14g}" for number in cells.read(form)[0]])
    is_twin, labels = is_long & rounded.duplicated(keep=False), set(cells.texts)
    if not any(may_be_numbered(twin, labels) for twin in cells.texts[is_twin]):
        fix = "If they are the same, round them alike. Or list the `levels` under `columns`."
        cells.refuse(is_twin, "has two labels that differ only by a last zero or a rounding error", fix)


def _refuse_lost_tenth(cells: Cells) -> None:
    """Read as a number, the label `1.10` becomes `1.1`. Signs are 1.1 to 1.9 and then 1.11, or twice the rows."""
    if not cells.texts.str.fullmatch(r"\d+[.,](9|11)").any():
        return
    counts = dict(zip(cells.texts.str.replace(",", "."), cells.counts))
    for whole in (text.removesuffix(".1") for text in counts if text.endswith(".1")):
        first, *others = (counts.get(f"{whole}.{number}", 0) for number in range(1, 20))
        *units, tenth, eleventh = others[:10]
        is_scale = whole == "0" or any(whole + ending in counts for ending in ("", ".0", ".05"))
        # With gaps in the numbering, only equal numbers of rows at the other labels tell it from measurements.
        is_even = np.count_nonzero(others) > 1 and set(others) <= {0, first / 2}
        is_doubled = first >= 2 * max(units) if all(units) else is_even and (units[-1] or eleventh)
        if not (is_scale or tenth) and (is_doubled or (all(units) and eleventh)):
            what = f"has no label {whole}.10, which a spreadsheet or pandas may have turned into {whole}.1"
            fix = "Keep the column as text. If the labels are right, list them as `levels`."
            cells.refuse(cells.texts.isin([f"{whole}.1", f"{whole},1"]), what, fix)


def _refuse_codes(cells: Cells, is_code: np.ndarray, listed: tuple[str, ...] = ()) -> None:
    if len(rows := np.flatnonzero(is_code)):
        fix = f"If so, {_list_as_missing(cells, rows, listed)} "
        fix += f"If it is a real value, write `{cells.name}: {{missing: []}}`."
        raise cells.error("has what looks like a code for a missing value, far from all other values", rows, fix)


def _list_as_missing(cells: Cells, rows: np.ndarray, listed: tuple[str, ...] | None) -> str:
    """The advice to add the cells of these rows to the column's codes."""
    codes = [*(listed or ()), *sorted(cells.texts[np.unique(cells.codes[rows])], key=natural_order)]
    quoted = (code if re.fullmatch(r"-?\d[\d.e+]*", code) else f'"{code}"' for code in codes)
    return f"write `{cells.name}: {{missing: [{listing(quoted)}]}}` under `columns`."
