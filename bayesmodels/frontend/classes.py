"""The classes of an `Ordered` or `Categorical` outcome."""

import numpy as np

from bayesmodels.data.column import Column
from bayesmodels.data.labels import number_in
from bayesmodels.data.types import Kind
from bayesmodels.errors import InputError
from bayesmodels.language.text import number_text
from bayesmodels.records import frozen

MAX_CLASSES = 40


@frozen()
class Classes:
    labels: list[str]
    numbers: list[float] | None
    """None for words, and for a pair of `levels`."""


def classes_of(column: Column) -> Classes:
    if column.kind is Kind.NUMBER:  # `2` and `2.0` are one class
        numbers = np.unique(column.numbers[~np.isnan(column.numbers)]).tolist()
        return Classes(list(map(number_text, numbers)), numbers)
    labels, values = column.labels.names, column.label_numbers
    if values is None or len(column.type.levels) == 2 or None in map(number_in, labels):
        return Classes(labels, None)
    return Classes(labels, values.tolist())


def count_classes(column: Column) -> int:
    if not 2 <= (count := len(classes_of(column).labels)) <= MAX_CLASSES:
        what = f"`{column.name}` has {count:,} different values, and its distribution takes 2 to {MAX_CLASSES} classes."
        raise InputError(what, "Use another distribution, or list all the classes as `levels` under `columns`.")
    return count
