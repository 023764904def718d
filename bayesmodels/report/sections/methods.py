"""A methods paragraph to paste, and what it takes to repeat the analysis."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bayesmodels.frontend.analysis import Analysis
from bayesmodels.report.blocks import Block, Copyable, Heading, Paragraph, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.processes import resolution
from bayesmodels.report.prose import described, plain
from bayesmodels.report.sections import goodness
from bayesmodels.report.sections.model import extent
from bayesmodels.report.wording import HOW, counted, mass, what_is_simulated
from bayesmodels.results.fit import MEDIAN_NOTE

POWER_SCALING = (
    "Kallioinen, N., Paananen, T., Bürkner, P.-C. and Vehtari, A. (2024). Detecting and diagnosing prior and "
    "likelihood sensitivity with power-scaling. Statistics and Computing 34, 57. doi:10.1007/s11222-023-10366-5"
)


def blocks(findings: Findings) -> list[Block]:
    fit = findings.fit
    sentences = [*_computation(findings), *_checks(findings), closing(fit.analysis, fit.versions, [fit.record])]
    cited = [Paragraph(f"Cited: {POWER_SCALING}", is_note=True)] if findings.is_power_scaled else []
    return [
        Copyable(" ".join([*described(fit.analysis, extent(fit.analysis)), *map(plain, sentences)])),
        *cited,
        *provenance(fit.analysis, fit.settings.seed, fit.versions),
    ]


def _computation(findings: Findings) -> list[str]:
    fit, result = findings.fit, findings.fit.result
    sentences = list(fit.model.notes)
    if not fit.model.outcomes:
        return sentences
    sentences.append(f"The posterior was computed {HOW[fit.method]}.")
    if simulated := what_is_simulated(fit):
        sentences.append(simulated)
    sentences += [*result.diagnostics.get("integrated", []), *resolution(fit)]
    if len(checked := fit.sampled):
        sentences.append(
            f"We kept {result.size // result.chains:,} draws from each of {result.chains} chains. "
            + mixing(checked, result.diagnostics.get("divergences"))
        )
    if not fit.trustworthy:
        sentences.append("The fit FAILED its checks, and its results should not be reported.")
    return sentences


def mixing(checked: pd.DataFrame, divergences: int | None) -> str:
    """From the summary's rows of the continuous unknowns."""
    return (
        "Over the continuous unknowns, which leaves out derived quantities and discrete states, the largest R-hat "
        f"was {checked['r_hat'].max():.3f}, and the smallest bulk and tail effective sample sizes were "
        f"{checked['ess_bulk'].min():,.0f} and {checked['ess_tail'].min():,.0f}"
        + ("." if divergences is None else f", with {counted(divergences, 'divergent transition')}.")
    )


def _checks(findings: Findings) -> list[str]:
    analysis, sentences = findings.fit.analysis, []
    if findings.checks:
        stages = "prior and the posterior" if findings.has_prior_checks else "posterior"
        sentences.append(f"We compared the data with simulations from the {stages} predictive distribution.")
        sentences += findings.conflicts[:3]
    sentences += goodness.for_methods(findings.goodness)
    ways = []
    if findings.is_power_scaled:
        ways.append("power-scaling (Kallioinen et al. 2024)")
    if findings.variants_passed:
        ways.append(f"repeating the analysis under {counted(findings.variants_passed, 'other specification')}")
    if ways:
        sentences.append(f"We assessed sensitivity to the priors by {' and by '.join(ways)}.")
    if analysis.config.hypotheses:
        sentences.append("Bayes factors are ratios of marginal likelihoods.")
    return sentences


def closing(analysis: Analysis, versions: Mapping[str, str], records: list[dict[str, Any]]) -> str:
    """`records` are the fits' `fit.json`."""
    kind = "highest-density" if analysis.config.interval.kind == "hdi" else "equal-tailed"
    has_medians = any(note.startswith(MEDIAN_NOTE) for record in records for note in record["notes"])
    centres = "means, or medians where there is no mean," if has_medians else "means"
    software = f"bayesmodels {versions['bayesmodels']}"
    if any(record["method"] != "exact" for record in records):
        software += f", which builds on PyMC {versions['pymc']}"
    return f"We report {centres} with {mass(analysis)} {kind} intervals. The analysis used {software}."


def provenance(analysis: Analysis, seed: int, versions: Mapping[str, str]) -> list[Block]:
    return [
        Heading("To repeat this analysis"),
        Table(["Seed", "Versions"], [[str(seed), ", ".join(f"{name} {v}" for name, v in versions.items())]], left=2),
        *(Paragraph(f"SHA-256 of the {name}: `{digest}`", is_note=True) for name, digest in analysis.hashes.items()),
        Paragraph("The hashes cover what decides the numbers, so not titles, labels or unused columns.", is_note=True),
    ]
