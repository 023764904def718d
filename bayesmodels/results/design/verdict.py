"""Says in words what each size buys."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayesmodels.config.schema import Interval

CLEAR = 2
"""A difference of this many standard errors is not put down to the simulation."""


def typical(rows: pd.DataFrame) -> tuple[float, float]:
    """The median width, and the standard error of its log. A data set with no trusted fit counts as the widest."""
    if (widths := rows["upper"] - rows["lower"]).isna().all():
        return np.nan, np.nan
    step = 0.5 / np.sqrt(len(rows))  # the standard error of the share below the median
    low, median, high = np.quantile(widths.fillna(np.inf), [0.5 - step, 0.5, 0.5 + step], method="nearest")
    with np.errstate(all="ignore"):
        return float(median), float(np.log(high / low) / 2)


def sizes_text(sizes: Mapping[str, float]) -> str:
    return " and ".join(f"{name}={size:.15g}" for name, size in sizes.items())


def verdict(quantity: str, replicates: pd.DataFrame, names: Sequence[str], interval: Interval) -> str:
    """From the smallest design, each size in turn is raised by one step."""
    designs = {tuple(map(float, key)): rows for key, rows in replicates.groupby(list(names))}  # type: ignore[arg-type]
    start = min(designs)
    raised = {}
    for slot, name in enumerate(names):
        if larger := [key for key in designs if key != start and (*key[:slot], start[slot], *key[slot + 1 :]) == start]:
            raised[name] = min(larger)[slot], designs[min(larger)]
    first = sizes_text(dict(zip(names, start)))
    if (replicates["problem"] != "").all():
        return f"No data set gave a trusted estimate of `{quantity}`."
    if replicates["lower"].isna().all():
        steps = [f"{sizes_text({name: size})} makes that {_power(rows)}" for name, (size, rows) in raised.items()]
        opening = f"With {first}, `{quantity}` reaches {interval.mass:g} in {_power(designs[start])} of surveys"
        return "; ".join([opening, *steps]) + "."
    steps = [f"{sizes_text({name: size})} makes it {_width(rows)}" for name, (size, rows) in raised.items()]
    opening = f"With {first}, the typical width of the {interval} of `{quantity}` is {_width(designs[start])}"
    # Twice the sites and twice the visits are the same effort, so each gain is measured against its size's ratio.
    efforts = {name: np.log(size / old) for name, (size, _) in raised.items() if (old := start[names.index(name)]) > 0}
    comparison = _comparison(typical(designs[start]), {name: typical(raised[name][1]) for name in efforts}, efforts)
    return "; ".join([opening, *steps]) + "." + comparison


def _comparison(
    start: tuple[float, float], raised: Mapping[str, tuple[float, float]], efforts: Mapping[str, float]
) -> str:
    if len(raised) < 2 or not all(width > 0 and np.isfinite(error) for width, error in [start, *raised.values()]):
        return ""
    gains = {name: np.log(start[0] / raised[name][0]) / efforts[name] for name in raised}
    best, second = sorted(gains, key=lambda name: -gains[name])[:2]
    if gains[best] <= 0:  # as for a total, which more sites and more years both widen
        return ""
    shared = start[1] * (1 / efforts[best] - 1 / efforts[second])
    error = np.linalg.norm([shared, *(raised[name][1] / efforts[name] for name in (best, second))])
    if gains[best] - gains[second] <= CLEAR * error:
        return f" Raised in the same proportion, `{best}` and `{second}` cannot be told apart."
    return f" Raised in the same proportion, `{best}` narrows it {'more' if len(gains) == 2 else 'most'}."


def _width(rows: pd.DataFrame) -> str:
    width = typical(rows)[0]
    return f"{width:.3g}" if np.isfinite(width) else "unknown"


def _power(rows: pd.DataFrame) -> str:
    return f"{rows['is_detected'].sum() / len(rows):.0%}"
