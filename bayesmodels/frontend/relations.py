"""Reads the tables of ICAR and Related: pairs of neighbours, and a matrix of covariances."""

import numpy as np

from bayesmodels.data.dataset import Dataset
from bayesmodels.data.labels import positions_among
from bayesmodels.errors import InputError, Where, listing, suggest

MAX_RELATED = 3000
ROUNDING = 1e-6
"""Of a correlation, by which a matrix may miss being symmetric."""
LEAST_OWN_VARIANCE = 1e-10
"""The share of its variance that a level must have to itself, given those before it."""


def read_pairs(table: Dataset, index: str, levels: list[str]) -> np.ndarray:
    """Two rows of positions among `levels`, with each pair once. A label before a blank is in no pair."""
    where = Where(table.tables[0].name)
    if len(table.names) != 2 or table.tables[0].repeated:
        what = f"a table of neighbours has two columns with different titles, and this has {listing(table.names)}."
        raise InputError(
            what, f"List one pair of labels in each row, under a header such as `{index},neighbour`.", where
        )
    if min(positions_among(table.names, levels)) >= 0:
        what = f"the first row, {listing(table.names)}, is a pair of neighbours, where a header is needed."
        raise InputError(what, f"Add a first row such as `{index},neighbour`.", where)
    sides = []
    for column in map(table.__getitem__, table.names):
        labels = column.labels
        found = np.array([*positions_among(labels.names, levels), -1])[labels.codes]
        if len(strange := np.flatnonzero((found < 0) & (labels.codes >= 0))):
            label = labels.names[labels.codes[strange[0]]]
            fix = f"{suggest(label, levels)} To keep an area that has no data, give it a row with a blank outcome."
            raise column.error(f"has a neighbour, `{label}`, that is no `{index}` of the data", strange, fix.strip())
        sides.append(found)
    if len(unpaired := np.flatnonzero((sides[0] < 0) & (sides[1] >= 0))):
        fix = "Repeat an area's label beside each of its neighbours. One that has none stands in the first column."
        raise table[table.names[0]].error("is missing", unpaired, fix)
    if len(own := np.flatnonzero((sides[0] == sides[1]) & (sides[0] >= 0))):
        raise column.error("makes an area its own neighbour", own, "Remove such rows.")
    pairs = np.sort(sides, axis=0)
    if not (pairs[0] >= 0).any():
        raise InputError("there is no pair of neighbours in this table.", "List one in each row.", where)
    return np.unique(pairs[:, pairs[0] >= 0], axis=1)


def read_matrix(table: Dataset) -> tuple[list[str], np.ndarray]:
    """Its labels, and its numbers with the columns in the order of the rows."""
    where, (first, *titles) = Where(table.tables[0].name), table.names
    if max(table.size, len(titles)) > MAX_RELATED:
        what = f"this matrix has {max(table.size, len(titles)):,} labels, and Related takes at most {MAX_RELATED:,}."
        raise InputError(what, "Leave out those that have no data and need no prediction.", where)
    if repeated := table.tables[0].repeated:
        raise InputError(f"the label `{repeated[0]}` stands over two columns.", "Give each label one.", where)
    if len(titles) != table.size:
        what = f"this is no square matrix: it has {table.size:,} rows, and {len(titles):,} columns after the first."
        raise InputError(what, "Put the labels in the header and in the first column.", where)
    labels = _row_labels(table, first)
    columns = np.array(positions_among(labels, titles))
    if len(lacking := np.flatnonzero(columns < 0)):
        fix = f"{suggest(labels[lacking[0]], titles)} Spell each label alike in both.".strip()
        raise table[first].error(f"has a label, `{labels[lacking[0]]}`, that is not in the header", lacking, fix)
    matrix = np.column_stack([table[titles[column]].numbers for column in columns])
    if len(blank := np.argwhere(~np.isfinite(matrix))):
        column = table[titles[columns[blank[0, 1]]]]
        raise column.error("has no number", blank[blank[:, 1] == blank[0, 1], 0], "Fill in both halves of the matrix.")
    _check_covariance(matrix, labels, where)
    return labels, (matrix + matrix.T) / 2


def _row_labels(table: Dataset, title: str) -> list[str]:
    labels = table[title].labels
    if len(blank := np.flatnonzero(labels.codes < 0)):
        raise table[title].error("is missing", blank, "Give each row of the matrix its label.")
    if len(twice := np.flatnonzero(np.bincount(labels.codes)[labels.codes] > 1)):
        raise table[title].error("has the same label more than once", twice, "Give each label one row.")
    return [labels.names[code] for code in labels.codes]


def _check_covariance(matrix: np.ndarray, labels: list[str], where: Where) -> None:
    from scipy.linalg import lapack

    variances = np.diag(matrix)
    if len(bad := np.flatnonzero(variances <= 0)):
        what = f"this is no covariance matrix: the variance of `{labels[bad[0]]}` is {variances[bad[0]]:g}."
        raise InputError(what, "If it holds distances, turn them into shared branch lengths or correlations.", where)
    if len(uneven := np.argwhere(np.abs(matrix - matrix.T) > ROUNDING * np.sqrt(np.outer(variances, variances)))):
        row, column = uneven[0]
        pair = f"`{labels[row]}` with `{labels[column]}` is {matrix[row, column]:g}"
        what = f"this is no covariance, as it is not symmetric: {pair}, but {matrix[column, row]:g} the other way."
        raise InputError(what, "Make both halves alike.", where)
    root, failed_at = lapack.dpotrf((matrix + matrix.T) / 2)
    sound = failed_at - 1 if failed_at else len(matrix)
    is_determined = np.diag(root)[:sound] ** 2 < LEAST_OWN_VARIANCE * variances[:sound]
    if failed_at or is_determined.any():
        label = labels[is_determined.argmax() if is_determined.any() else sound]
        what = f"this is no covariance matrix, as it is not positive definite: that shows at `{label}`."
        fix = "Look for two labels with the same row, a correlation above 1, or numbers rounded to too few digits."
        raise InputError(what, fix, where)
