"""However a table is saved, the model sees the same data. Only what has two readings may be refused instead."""

import random
from datetime import date

import numpy as np
import pytest
import unfitted
from saved_ways import save, simulate

from bayesmodels import InputError


def rows_seen(config):
    dataset = unfitted.load(config).dataset
    sites = np.array([*dataset["site"].labels.names, ""])[dataset["site"].labels.codes].tolist()
    numbers = (np.nan_to_num(dataset[name].numbers, nan=-1).tolist() for name in ("day", "area", "wet", "y"))
    return sorted(zip(sites, *numbers))


def true_rows(rows):
    return sorted((r.site, (r.day - date(1970, 1, 1)).days, r.area, r.wet, -1 if r.y is None else r.y) for r in rows)


@pytest.mark.parametrize("seed", range(30))
def test_any_combination_gives_the_true_table(tmp_path, seed):
    rows = simulate(random.Random(seed))
    saved = save(rows, tmp_path, seed)
    try:
        assert rows_seen(saved.config) == true_rows(rows), saved.ways
    except InputError:
        if not saved.is_doubtful:
            raise
