"""Numbers as text, with no more digits than they can support."""

import math
from datetime import date, datetime, timedelta

LAST_DIGIT_ERROR = 2
"""A digit is shown if the error is at most this many units of it. Otherwise rounding would cost more than it hides."""
ALIKE_ERRORS = 4
"""An interval's limits get the same digits unless one's error is this many times the other's, as in a long tail."""
BOUND_ERRORS = 3
"""A bound on a probability allows for this many errors. So none in n draws is under 3 / n, by the rule of three."""


def decimals(sd: float, mcse: float = 0.0) -> int:
    """Two digits of the sd, or three where nothing was sampled; and none that the Monte Carlo error swamps."""
    if not (sd > 0 and math.isfinite(sd)):
        return 3
    first = _first_place(sd)
    if not (mcse > 0 and math.isfinite(mcse)):
        return first + 2
    return min(first + 1, _last_place(mcse))


def _last_place(error: float) -> int:
    return math.floor(-math.log10(error / LAST_DIGIT_ERROR))


def _first_place(value: float) -> int:
    """The decimal place of the leading digit."""
    return -math.floor(math.log10(abs(value)))


def supported(value: float, sd: float, mcse: float = 0.0) -> str:
    """To `decimals` places. A value that its error cannot take for 0 keeps its leading digit."""
    places = decimals(sd, mcse)
    if mcse > 0 and 2 * mcse < abs(value) < math.inf and sd > 0:
        places = max(places, min(_first_place(value), decimals(sd)))
    return rounded(value, places)


def limit_errors(of_lower: float, of_upper: float, of_mean: float) -> tuple[float, float]:
    """The errors by which to round an interval. Among tied draws a limit's error is 0, though it is not exact."""
    least, most = sorted([of_lower, of_upper])
    if 0 < ALIKE_ERRORS * least < most:
        return of_lower, of_upper
    return most or of_mean, most or of_mean


def rounded(value: float, places: int) -> str:
    if not math.isfinite(value):
        return "" if math.isnan(value) else "-inf" if value < 0 else "inf"
    if places > 7 or abs(value) >= 1e9:
        size = math.floor(math.log10(abs(value))) if value else 0
        return f"{value:.{min(max(size + places, 0), 15)}e}" if value else "0"
    value = round(value, places) + 0.0
    may_be_a_year = abs(value) < 10_000 and places >= 0
    return format(value, f"{'' if may_be_a_year else ','}.{max(places, 0)}f")


def minus(text: str) -> str:
    return ("−" + text[1:] if text.startswith("-") else text).replace("inf", "∞")


def brief(value: float, digits: int = 3) -> str:
    """To a few significant digits, but a whole number in full."""
    if math.isnan(value):
        return ""
    return minus(rounded(value, 0) if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}")


def as_date(days: float) -> str:
    """Of days since 1970, as a column of dates counts them. Beyond the calendar, it stays a number."""
    try:
        return (date(1970, 1, 1) + timedelta(round(days))).isoformat()
    except (OverflowError, ValueError):
        return brief(days)


def as_time(days: float, zone: str = "") -> str:
    """Likewise, to the minute."""
    try:
        return (datetime(1970, 1, 1) + timedelta(minutes=round(days * 24 * 60))).isoformat(" ", "minutes") + zone
    except (OverflowError, ValueError):
        return brief(days)


def probability(p: float, mcse: float = 0.0) -> str:
    """Never 0 or 1 from sampling, which cannot show that."""
    if math.isnan(p):
        return ""
    if not mcse > 0:
        return f"{p:.3g}" if p < 0.999 or p == 1 else f"{p:.6f}".rstrip("0") if p < 0.999999 else "> 0.999999"
    if not 0.001 <= p <= 0.999:
        at_most = min(p, 1 - p) + BOUND_ERRORS * mcse
        bound = max(math.ceil(1000 * at_most - 1e-6), 1) / 1000
        return f"< {bound:g}" if p < 0.001 else f"> {1 - bound:g}"
    places = max(min(_last_place(mcse), 3), _first_place(min(p, 1 - p)))
    return f"{p:.{places}f}"


def bayes_factor(log_bf: float, mcse: float = 0.0) -> str:
    """In words, for or against the hypothesis."""
    if math.isnan(log_bf):
        return "not available"
    if log_bf == -math.inf:
        return "ruled out by the data"
    digits = abs(log_bf) / math.log(10)
    if digits < 6:
        ratio = 10**digits
        is_second_digit_known = not mcse > 0 or _last_place(mcse * ratio) > _first_place(ratio)
        odds = f"{float(f'{ratio:.{2 if is_second_digit_known else 1}g}'):,g}"
    else:
        odds = f"10^{digits:.0f}"
    return f"{odds} to 1 {'for' if log_bf >= 0 else 'against'}"
