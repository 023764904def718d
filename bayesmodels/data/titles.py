"""What the words of a column's title say that it holds, as in `survey_year`, `PlotID` or `utm_x`."""

import re

TIME_WORDS = {"year", "season", "month", "week", "day", "date", "time", "hour", "visit", "occasion", "survey"}


def words_of(title: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", title)) or ("",)
