"""A methods paragraph to paste, and what it takes to repeat the analysis."""

from collections.abc import Mapping

from bayesmodels.analysis.priors import prior_table
from bayesmodels.language.text import to_text
from bayesmodels.model.analysis import Analysis
from bayesmodels.report.blocks import Block, Copyable, Heading, Paragraph, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.sections.diagnostics import sampled
from bayesmodels.report.sections.model import extent
from bayesmodels.report.wording import brief, counted, joined

MOST_STATEMENTS = 30
HOW = {
    "exact": "exactly, in closed form or by enumeration",
    "grid": "by numerical integration on a grid",
    "laplace": "by the quadratic (Laplace) approximation at its mode",
    "proposal": "by Markov chain Monte Carlo, with an independence Metropolis–Hastings sampler",
    "nuts": "by Markov chain Monte Carlo, with the No-U-Turn sampler of nutpie",
}


def blocks(findings: Findings) -> list[Block]:
    fit = findings.fit
    text = " ".join([*described(fit.analysis, extent(fit.analysis)), *_computation(findings), *_checks(findings)])
    return [
        Copyable(f"{text} {closing(fit.analysis, fit.versions)}"),
        *provenance(fit.analysis, fit.settings.seed, fit.versions),
    ]


def described(analysis: Analysis, data: str) -> list[str]:
    model = [to_text(s) for s in analysis.statements if s.relation == "=" or s.name in analysis.outcomes]
    stated = {"priors": list[str](), "model": model}
    for name, prior, solved, *_ in prior_table(analysis).to_numpy():
        unknown = analysis.unknowns.get(name.split("[")[0])
        is_model = name.startswith("(") or (unknown and unknown.law.unknowns and unknown.key)
        text = f"{name} ~ {prior} (improper)" if solved == "improper" else f"{name} ~ {solved or prior}"
        stated["model" if is_model else "priors"].append(text)
    constants = {to_text(constant) for constant in analysis.config.constants}
    model, fixed = [text for text in model if text not in constants], [text for text in model if text in constants]
    lead = f"We fitted a Bayesian model to {data}" if analysis.outcomes else "We examined a Bayesian model without data"
    sentences = [f"{lead}: {joined(model, MOST_STATEMENTS)}." if model else f"{lead}."]
    sentences += [f"The priors were {joined(stated['priors'], MOST_STATEMENTS)}."] * bool(stated["priors"])
    return sentences + [f"We fixed {joined(fixed, MOST_STATEMENTS)}."] * bool(fixed)


def _computation(findings: Findings) -> list[str]:
    fit, result = findings.fit, findings.fit.result
    sentences = [note.replace("`", "") for note in fit.analysis.notes]
    if not fit.analysis.outcomes:
        return sentences
    sentences.append(f"The posterior was computed {HOW[fit.method]}.")
    if len(checked := sampled(fit)):
        divergences = result.diagnostics.get("divergences")
        sentences.append(
            f"We kept {result.size // result.chains:,} draws from each of {result.chains} chains; the largest R-hat was "
            f"{checked['r_hat'].max():.3f}, and the smallest bulk and tail effective sample sizes were "
            f"{brief(checked['ess_bulk'].min())} and {brief(checked['ess_tail'].min())}"
            + ("." if divergences is None else f", with {counted(divergences, 'divergent transition')}.")
        )
    return sentences + ["The fit FAILED its checks, and its results should not be reported."] * (not fit.trustworthy)


def _checks(findings: Findings) -> list[str]:
    analysis, sentences = findings.fit.analysis, []
    if findings.checks:
        stages = "posterior" if analysis.improper else "prior and posterior"
        sentences.append(
            f"We compared the data with simulations from the {stages} predictive distribution{'s' * (not analysis.improper)}."
        )
        sentences += [sentence.replace("`", "") for sentence in (*findings.conflicts[:3], *findings.misfits)]
    ways = ["power-scaling (Kallioinen and others 2024)"] * bool(len(findings.sweep.power))
    if variants := analysis.config.variants:
        ways.append(f"repeating the analysis under {counted(len(variants), 'other specification')}")
    sentences += [f"We assessed sensitivity to the priors by {' and by '.join(ways)}."] * bool(ways)
    return sentences + ["Bayes factors are ratios of marginal likelihoods."] * bool(analysis.config.hypotheses)


def closing(analysis: Analysis, versions: Mapping[str, str]) -> str:
    interval = analysis.config.interval
    kind = "highest-density" if interval.kind == "hdi" else "equal-tailed"
    return (
        f"We report means with {100 * interval.mass:g}% {kind} intervals. "
        f"The analysis used bayesmodels {versions['bayesmodels']}."
    )


def provenance(analysis: Analysis, seed: int, versions: Mapping[str, str]) -> list[Block]:
    return [
        Heading("To repeat this analysis"),
        Table(["Seed", "Versions"], [[str(seed), ", ".join(f"{name} {v}" for name, v in versions.items())]], left=2),
        *(Paragraph(f"SHA-256 of the {name}: `{digest}`", is_note=True) for name, digest in analysis.hashes.items()),
        Paragraph("The hashes cover what decides the numbers, so not titles, labels or unused columns.", is_note=True),
    ]
