"""Fits a config to each data file in turn, in one process. Arguments: CONFIG OUT DATA..."""

import json
import sys
import time
from pathlib import Path

import pandas as pd

import bayesmodels as bm


def main(config: Path, out: Path, *data_files: Path) -> None:
    seconds = []
    for path in data_files:
        frame = pd.read_csv(path)
        start = time.perf_counter()
        fit = bm.fit(bm.load(config, data=frame))
        _ = fit.summary  # on the clock even if it is computed on demand
        seconds.append(time.perf_counter() - start)
        fit.save(out / path.stem)
        if not json.loads((out / path.stem / "fit.json").read_text())["trustworthy"]:
            sys.exit(f"The fit of {path.name} is not trustworthy.")
    (out / "timing.json").write_text(json.dumps({"fits": seconds}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
