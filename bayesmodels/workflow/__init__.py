"""The Snakemake rules that take a study's configs to reports, and what they need to know about a study."""

from pathlib import Path

RULES = str(Path(__file__).with_name("rules.smk"))
"""For `include:`, or as the `snakefile:` of a module."""

SLURM_PROFILE = str(Path(__file__).with_name("slurm"))
