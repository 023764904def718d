"""The order that the harness gives to a Python peer, and the files that come back."""

import json
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

CORES = 2
SEED = 1


@dataclass(frozen=True)
class Effort:
    chains: int = 4
    warm_up: int = 1000
    draws: int = 1000
    low_rank: bool = False


FULL = Effort()
FILL_CACHES = Effort(warm_up=5, draws=5)
REFERENCE = Effort(chains=2, warm_up=300, draws=500, low_rank=True)


@dataclass(frozen=True)
class Job:
    model: str
    data: str
    out: str
    effort: Effort
    constants: dict[str, float]
    # Refits of one compiled model: label to constants, label to data file, or the first levels of `species`.
    variants: dict[str, dict[str, float]] = field(default_factory=dict)
    new_data: dict[str, str] = field(default_factory=dict)
    species: int = 0

    def as_argument(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_command_line(cls) -> Self:
        fields = json.loads(sys.argv[1])
        return cls(**fields | {"effort": Effort(**fields["effort"])})

    def save_draws(self, draws: Mapping[str, Any]) -> None:
        """Each array is (chain, draw) or (chain, draw, level)."""
        arrays: dict[str, Any] = {name: np.asarray(values) for name, values in draws.items()}
        np.savez(Path(self.out, "draws.npz"), **arrays)

    def save_timing(self, **timing: float | list[float]) -> None:
        Path(self.out, "timing.json").write_text(json.dumps(timing))
