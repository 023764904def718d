"""A workload is a model and simulated data of a stated size."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from benchmarks import simulate, simulate_fields
from benchmarks.models import MODELS
from benchmarks.places import DATA


@dataclass(frozen=True)
class Workload:
    name: str
    model: str
    draw: Callable[[np.random.Generator], simulate.Simulated]
    seed: int = 0

    @cached_property
    def _simulated(self) -> simulate.Simulated:
        table, truth = self.draw(np.random.default_rng(self.seed))
        return table.round(5), truth

    @property
    def table(self) -> pd.DataFrame:
        return self._simulated[0]

    @property
    def truth(self) -> simulate.Truth:
        return self._simulated[1]

    @property
    def constants(self) -> dict[str, float]:
        return MODELS[self.model].get("constants", {})

    @cached_property
    def data_file(self) -> Path:
        DATA.mkdir(parents=True, exist_ok=True)
        path = DATA / f"{self.name}.csv"
        self.table.to_csv(path, index=False)
        return path

    def config(self, purpose: str = "fit", **extra: Any) -> Path:
        content = {"title": f"{self.name} (simulated)", "data": self.data_file.name} | MODELS[self.model] | extra
        if self.model == "areas":
            simulate_fields.lattice(math.isqrt(len(self.table))).to_csv(DATA / f"{self.name}-pairs.csv", index=False)
            content["tables"] = {"neighbours": f"{self.name}-pairs.csv"}
        return write_config(f"{self.name}-{purpose}", content)

    def redrawn(self, seed: int) -> Self:
        return replace(self, name=f"{self.name}-seed{seed}", seed=seed)


def write_config(name: str, content: dict[str, Any]) -> Path:
    DATA.mkdir(parents=True, exist_ok=True)
    path = DATA / f"{name}.yaml"
    YAML().dump(content, path)
    return path


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("height", "height", partial(simulate.height, rows=200)),
        Workload("logit-3k", "logit", partial(simulate.logit, rows=3_000, predictors=4)),
        Workload("radon", "radon", partial(simulate.radon, rows=900, groups=85)),
        Workload("correlated", "linear", partial(simulate.correlated, rows=5_000, predictors=24)),
        Workload("height-100k", "height", partial(simulate.height, rows=100_000)),
        Workload("logit-50k", "logit", partial(simulate.logit, rows=50_000, predictors=10)),
        Workload("poisson", "poisson", partial(simulate.poisson, rows=2_000, predictors=4)),
        Workload("multilevel-logit", "multilevel_logit", partial(simulate.multilevel_logit, rows=2_000, groups=60)),
        Workload("crossed", "crossed", partial(simulate.crossed, rows=1_500, groups=50, items=30)),
        Workload("nonlinear", "growth", partial(simulate.growth, rows=150)),
        Workload("many-groups", "multilevel_logit", partial(simulate.multilevel_logit, rows=20_000, groups=2_000)),
        Workload("many-predictors", "linear", partial(simulate.correlated, rows=5_000, predictors=400)),
        Workload("logit-100k", "logit", partial(simulate.logit, rows=100_000, predictors=5)),
        Workload("logit-1m", "logit", partial(simulate.logit, rows=1_000_000, predictors=5)),
        Workload("occupancy-200", "occupancy", partial(simulate.occupancy, sites=200)),
        Workload("occupancy-1k", "occupancy", partial(simulate.occupancy, sites=1_000)),
        Workload("occupancy-20k", "occupancy", partial(simulate.occupancy, sites=20_000)),
        Workload("abundance-200", "abundance", partial(simulate.abundance, sites=200)),
        Workload("abundance-1k", "abundance", partial(simulate.abundance, sites=1_000)),
        Workload("abundance-20k", "abundance", partial(simulate.abundance, sites=20_000)),
        Workload("in-a-row", "in_a_row", partial(simulate.gompertz, years=40)),
        Workload("seasons", "seasons", partial(simulate.seasons, sites=600, years=10)),
        Workload("seasons-6k-sites", "seasons", partial(simulate.seasons, sites=6_000, years=10)),
        Workload("seasons-100-years", "seasons", partial(simulate.seasons, sites=600, years=100)),
        Workload("survival", "survival", partial(simulate.survival, birds=5_000, years=15)),
        Workload("community", "occupancy", partial(simulate.community, species=200, sites=200)),
        Workload("answers", "answers", partial(simulate_fields.answers, people=500, items=40)),
        Workload("nests", "nests", partial(simulate_fields.nests, woods=60, nests=600)),
        Workload("species", "species", partial(simulate_fields.species, species=40, sites=250)),
        Workload("walk", "walk", partial(simulate_fields.walk, steps=1_000)),
        Workload("curves", "curves", partial(simulate_fields.curves, rows=8_000)),
        Workload("areas", "areas", partial(simulate_fields.areas, side=40)),
        Workload("item-response", "item_response", partial(simulate_fields.item_response, people=1_000, items=40)),
        Workload("ratings", "ratings", partial(simulate_fields.ratings, groups=2_000, rows=20_000)),
        Workload("spatial-occupancy", "spatial_occupancy", partial(simulate_fields.spatial_occupancy, sites=1_000)),
        Workload("answers-200k", "answers", partial(simulate_fields.answers, people=9_500, items=500, rows=200_000)),
        Workload("pairs-200k", "answers", partial(simulate_fields.answers, people=5_000, items=5_000, rows=200_000)),
        Workload("seasons-60", "seasons", partial(simulate.seasons, sites=60, years=10)),
        Workload("curves-800", "curves", partial(simulate_fields.curves, rows=800)),
        Workload("areas-169", "areas", partial(simulate_fields.areas, side=13)),
        Workload("spatial-occupancy-100", "spatial_occupancy", partial(simulate_fields.spatial_occupancy, sites=100)),
        Workload("surface", "spatial_counts", partial(simulate_fields.spatial_counts, sites=500)),
        Workload("surface-10k", "spatial_counts", partial(simulate_fields.spatial_counts, sites=10_000)),
    )
}
