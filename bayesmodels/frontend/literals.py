"""Labels, dates and times, as they are typed in an expression."""

import re
from datetime import datetime, time

from bayesmodels.errors import InputError
from bayesmodels.frontend.scope import origin_of
from bayesmodels.language import syntax
from bayesmodels.language.text import number_text
from bayesmodels.language.tokens import DATE, TIME
from bayesmodels.model.expr import Const, Type

NEW, EACH = "new", "each"
ZONED = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}(:[0-9]{2})?(Z|[+-][0-9]{2}:?[0-9]{2})")
EPOCH = datetime(1970, 1, 1)
SECONDS_AN_HOUR = 3_600
LAST_DAY_OF_A_MONTH = 31
SECONDS_A_DAY = 86_400


def label_text(node: syntax.Node) -> str | None:
    """What `node` says, if it can be read as a label."""
    match node:
        case syntax.Number(value):
            return node.spelling or number_text(value)
        case syntax.Unary("negative", syntax.Number() as number):
            return f"-{label_text(number)}"
        case syntax.Text(text) | syntax.Name(text) | syntax.Key(text):
            return text
    return None


def moment(node: syntax.Text) -> Const | None:
    """The date or the time of day that the text looks like, if it does."""
    is_time = re.fullmatch(TIME, node.value)
    if not (is_time or re.fullmatch(DATE, node.value) or ZONED.fullmatch(node.value)):
        return None
    numbers = [int(digits) for digits in re.findall("[0-9]+", node.value)]
    try:
        if is_time:
            return Const(_seconds(numbers) / SECONDS_AN_HOUR, type=Type.TIME, origin=origin_of(node))
        if ZONED.fullmatch(node.value):
            since_epoch = datetime.fromisoformat(node.value).timestamp()
            return Const(since_epoch / SECONDS_A_DAY, type=Type.DATE, origin=origin_of(node))
        year, month, day = numbers[:3]
        if year > LAST_DAY_OF_A_MONTH:
            days = (datetime(year, month, day) - EPOCH).days
            seconds = days * SECONDS_A_DAY + _seconds(numbers[3:])
            return Const(seconds / SECONDS_A_DAY, type=Type.DATE, origin=origin_of(node))
    except (ValueError, OverflowError):
        kind = "time of day" if is_time else "date"
        raise InputError(f"`{node.value}` is not a {kind}.", "Write one as 2024-03-31 or 06:30.", node.where) from None
    fix = "Write a date with the year first, as 2024-03-31. For arithmetic, put spaces around the signs."
    raise InputError(f"`{node.value}` looks like a date, whose day and month could be swapped.", fix, node.where)


def _seconds(numbers: list[int]) -> int:
    """Since midnight, from the hours, minutes and seconds that are given. Raises ValueError for an impossible time."""
    hour, minute, second = [*numbers, 0, 0, 0][:3]
    checked = time(hour, minute, second)
    return checked.hour * SECONDS_AN_HOUR + checked.minute * 60 + checked.second
