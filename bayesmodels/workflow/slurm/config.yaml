# A Snakemake profile for Slurm, used by `bayesmodels run --slurm`. Flags on the command line override it.
executor: slurm
jobs: 100
keep-going: true
cores: 8  # the most that one submission asks for
latency-wait: 60  # a shared file system can be slow to show a new file
slurm-init-seconds-before-status-checks: 10

set-threads:
  small_analysis: 1
  large_analysis: 8
set-resources:
  small_analysis:
    mem_mb: 2000
    runtime: 30  # minutes
  large_analysis:
    mem_mb: 16000
    runtime: 240

# Most analyses take seconds, which is less than the wait in a queue.
groups:
  - small_analysis=small
group-components:
  - small=16
