"""PyMC's own NUTS on the C backend."""

import pandas as pd
import pymc as pm
import pytensor

from benchmarks.peers.job import CORES, SEED, Job
from benchmarks.peers.pymc_models import build, inputs_from, reported


def main(job: Job) -> None:
    # `backend="c"` alone leaves the function that records each draw to Numba.
    pytensor.config.linker = "cvm"
    with build(job.model, inputs_from(pd.read_csv(job.data)) | job.constants) as model:
        trace = pm.sample(
            draws=job.effort.draws,
            tune=job.effort.warm_up,
            chains=job.effort.chains,
            cores=CORES,
            random_seed=SEED,
            nuts_sampler="pymc",
            backend="c",
            progressbar=False,
            compute_convergence_checks=False,
        )
    job.save_draws({name: trace.posterior[name] for name in reported(model)})


if __name__ == "__main__":
    main(Job.from_command_line())
