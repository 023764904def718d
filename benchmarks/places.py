"""Where things are."""

from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parent
ROOT = BENCHMARKS.parent
PEERS = BENCHMARKS / "peers"

OUT = BENCHMARKS / "out"
CACHES = OUT / "caches"
DATA = OUT / "data"
RUNS = OUT / "runs"
PEER_ENVIRONMENT = OUT / "peers"
PEER_PYTHON = PEER_ENVIRONMENT / "bin" / "python"
