"""`snakemake --cores 2` takes every config in configs/ to a report in results/. The rules ship in the package."""

from bayesmodels.workflow import RULES


include: RULES


rule all:
    input:
        rules.study.output,
