"""The ways to write a number, a yes or no, a date and a time. Each reads texts as floats, NaN where it does not fit."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

POINT, COMMA, WORDS, CLOCK = "decimal point", "decimal comma", "yes or no", "clock"
NUMBER_FORMATS = (POINT, COMMA)
SINCE_FORMAT_2 = ("%b %d %Y", "%B %d %Y", "%d/%b/%Y", "%d-%B-%Y", "%Y-%b-%d", "%d%b%Y")
"""In a fit of format 1 such dates are words. So any further way to write dates belongs here."""
DATE_FORMATS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y"),
    *("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
    *(*SINCE_FORMAT_2, "ISO8601"),
)
YES_NO = {"no": 0, "yes": 1, "false": 0, "true": 1}
INITIALS = {"n": 0, "y": 1, "f": 0, "t": 1}
NUMBER = r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?"
GROUPED = r"[+-]?[1-9]\d{{0,2}}([{group}]\d{{3}})+([{point}]\d+)?"
DATE = r"(?:\w+[-/. ]\w+[-/., ]+\d{1,4}|\d\d[A-Za-z]{3}\d{4})"
_CLOCK = r"(?P<hour>\d{1,4}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[AaPp]\.?[Mm]\.?)?"
_ZONE = r"Z| ?UTC| ?GMT| ?(?:UTC|GMT)?(?P<sign>[+-])(?P<zone_hour>[01]\d):?(?P<zone_minute>[0-5]\d)?"
_HOUR, _DAY = 3600, 86400
_HOURS_BEHIND_UTC = 2.5, 10
"""From Newfoundland to Hawaii."""


def read(texts: pd.Series, formats: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Dates count in days since 1970, and times in hours since midnight. `formats` are all of one kind."""
    if formats[0] in DATE_FORMATS:
        return _dates(texts, formats)
    if formats[0] == CLOCK:
        return {CLOCK: _hours(texts)}
    if formats[0] == WORDS:
        return {WORDS: texts.str.lower().map(YES_NO | INITIALS).to_numpy(dtype=float)}
    return {form: _decimals(texts, form) for form in formats}


def convention(form: str) -> str:
    """What formats share if they settle `03/04` or `1,234` alike."""
    return form[:2] if "%m" in form else form


def to_floats(texts: pd.Series) -> np.ndarray:
    # Arrow's cast is correctly rounded, and several times faster than Python's float.
    return texts.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan)


def _decimals(texts: pd.Series, form: str) -> np.ndarray:
    group, point = (",", ".") if form == POINT else (".", ",")
    texts = texts.str.replace("−", "-")
    plain, grouped = NUMBER.replace("[.,]", f"[{point}]"), GROUPED.format(group=f"{group} '’", point=point)
    fitting = texts.where(texts.str.fullmatch(f"(?:{plain}|{grouped})".replace(r"\d", "[0-9]")))
    return to_floats(fitting.str.replace(f"[{group} '’]", "", regex=True).str.replace(point, "."))


def _pieces(texts: pd.Series, pattern: str) -> pd.DataFrame:
    """A column for each named group: blank where the group is absent, and NaN where the text does not match."""
    found = pc.extract_regex(pa.array(texts, pa.large_string()), f"^{pattern}$")
    return pd.DataFrame({field.name: pd.array(part, dtype=str) for field, part in zip(found.type, found.flatten())})


def _amount(piece: pd.Series) -> np.ndarray:
    return to_floats(piece.mask(piece == "", "0"))


def _seconds(clock: pd.DataFrame) -> np.ndarray:
    hour, half = _amount(clock["hour"]), clock["half"].str[:1].str.lower()
    on_twelve = np.where(hour > 12, np.nan, hour % 12 + np.where(half == "p", 12, 0))
    return np.where(half == "", hour, on_twelve) * _HOUR + _amount(clock["minute"]) * 60 + _amount(clock["second"])


def _hours(texts: pd.Series) -> np.ndarray:
    """Pandas writes a duration as `1 days 02:00:00`, and an hour less than none as `-1 days +23:00:00`."""
    pieces = _pieces(texts, rf"(?:(?P<days>-?\d{{1,5}}) days?,? \+?|(?P<sign>-))?{_CLOCK}")
    if pieces["hour"].isna().all():
        return np.full(len(texts), np.nan)
    return 24 * _amount(pieces["days"]) + np.where(pieces["sign"] == "-", -1, 1) * _seconds(pieces) / _HOUR


def zones(texts: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each text's offset from UTC in days, or 0; and which texts are timestamps that name no zone."""
    pieces = _pieces(_padded_zones(texts), f"{DATE}(?:T|,? ){_CLOCK}(?P<zone>{_ZONE})?")
    return np.nan_to_num(_offset(pieces)) / _DAY, (pieces["zone"] == "").to_numpy()


def lack_zones(texts: pd.Series) -> np.ndarray:
    """The timestamps that name no zone, and the bare dates, whose midnight could be that of any."""
    return zones(texts)[1] | texts.str.fullmatch(DATE).to_numpy()


def may_be_spans(texts: pd.Series) -> bool:
    """Whether they end as `22:00-01:00` does, or all as `06:00-09:00`. An offset would stay while the times vary."""
    pieces = _pieces(texts, rf"{DATE},? (?P<start>\d\d?:\d\d) ?-(?P<end>\d\d:\d\d)")
    starts, ends = _hours(pieces["start"]), _hours(pieces["end"])
    is_no_zone = (ends < _HOURS_BEHIND_UTC[0]) | (ends > _HOURS_BEHIND_UTC[1])
    return bool(is_no_zone.any() or ((starts < ends).all() and len(set(starts)) < 2 * len(set(ends))))


def _padded_zones(texts: pd.Series) -> pd.Series:
    """Google Forms writes `GMT+1`. Without the letters, `8:00-9:00` is rather a span of time."""
    if not texts.str.contains("GMT", regex=False).any():
        return texts
    return texts.str.replace(r"(GMT[+-])(\d)\b", r"\g<1>0\2", regex=True)


def _offset(zone: pd.DataFrame) -> np.ndarray:
    seconds = _amount(zone["zone_hour"]) * _HOUR + _amount(zone["zone_minute"]) * 60
    return np.where(zone["sign"] == "-", -seconds, seconds)


def _dates(texts: pd.Series, formats: tuple[str, ...]) -> dict[str, np.ndarray]:
    pieces = _pieces(_padded_zones(texts), f"(?P<date>{DATE})(?:(?:T|,? ){_CLOCK}(?:{_ZONE})?)?")
    codes, dates = pd.factorize(pieces["date"])
    if dates.empty:
        return dict.fromkeys(formats, np.full(len(texts), np.nan))
    clock = _seconds(pieces)
    seconds = np.where(clock > _DAY, np.nan, clock) - _offset(pieces)
    readings = {}
    for form in formats:
        days = pd.to_datetime(dates, format=form, errors="coerce", utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
        readings[form] = (np.append(days.total_seconds(), np.nan)[codes] + seconds) / _DAY
    return readings
