"""Whole numbers that look like a clock's steps, but do not count them."""

import numpy as np

from bayesmodels.data.column import Column

YEARS = (1800, 2100)
PARTS_OF_A_YEAR = {10: 4, 100: 53, 1000: 366, 10_000: 1231}
"""For a year followed by so many digits, the most that they can be: a quarter, a month or week, a day, a date."""
LEAST_TO_TELL = 3
"""Fewer steps than this could fit a pattern by chance."""
COUNT_THEM = "Add a column that counts the steps, as 1, 2, 3, or list them in order as `levels` under `columns`."


def check_counts_steps(column: Column, numbers: np.ndarray) -> None:
    """Every whole number in between would be a step, with no data but with its own change of state."""
    steps = np.unique(numbers[~np.isnan(numbers)])
    if len(steps) < LEAST_TO_TELL:
        return
    if _is_calendar_code(steps):
        what, fix = "it looks like a year joined to a month, a week or a day, which does not go up in ones", COUNT_THEM
    elif any(np.all((steps % size - steps // size) % size == 1) for size in (100, 10_000)):
        what, fix = "it looks like the two years of a season joined, as in 201920", "Give the first year alone."
    elif steps[0] == 0 and steps[-1] == 99 and np.diff(steps).max() > 50:
        what, fix = "it looks like years with two digits, where 0 comes after 99", "Write the years in full."
    elif _are_years(steps).mean() > 0.5 and np.diff(steps).max() > 1000:
        what, fix = "one of its years is over 1,000 from the next", "Correct it."
    else:
        return
    before = np.diff(steps).argmax()
    at_gap = steps[before] if _are_years(steps[before + 1]) else steps[before + 1]
    raise column.error(f"is lagged, but {what}", np.flatnonzero(numbers == at_gap), fix)


def _is_calendar_code(steps: np.ndarray) -> bool:
    for size, most in PARTS_OF_A_YEAR.items():
        years, parts = np.divmod(steps, size)
        if _are_years(years).all() and np.all((parts >= 1) & (parts <= most)):
            return bool(np.ptp(steps // (100 if size == 10_000 else size)))  # within a month or a year it does count
    return False


def _are_years(numbers: np.ndarray) -> np.ndarray:
    return (numbers >= YEARS[0]) & (numbers <= YEARS[1])
