"""Bayes factors, under the baseline and each variant."""

from scipy import special

from bayesmodels.config.schema import BASELINE
from bayesmodels.report.blocks import Block, Heading, Paragraph, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.wording import changes, with_error
from bayesmodels.results.rounding import bayes_factor, probability

MOST_VARIANTS = 12
SHORT_OF_CERTAIN = 30
"""Log odds whose probability does not yet round to 1."""


def blocks(findings: Findings) -> list[Block]:
    fit, evidence = findings.fit, findings.sweep.evidence
    failed = set(findings.sweep.table.query("not trustworthy")["variant"])
    found: list[Block] = []
    for label, overrides in fit.analysis.config.hypotheses.items():
        own = evidence[evidence["hypothesis"] == label]
        if len(own) > MOST_VARIANTS:
            extremes = own.sort_values("log_bf").dropna().index[[0, -1]] if own["log_bf"].notna().any() else []
            own = own[(own["variant"] == BASELINE) | own.index.isin(extremes)]
            found.append(Paragraph("Of the many variants, the two extremes are shown.", is_note=True))
        rows = [
            [
                f"{variant} (not to be trusted)" if variant in failed else variant,
                bayes_factor(log_bf, mcse),
                with_error(log_bf, mcse),
                _from_even_odds(log_bf, mcse),
            ]
            for variant, log_bf, mcse in own[["variant", "log_bf", "mcse"]].to_numpy()
        ]
        found += [
            Heading(f"{label}: {changes(overrides)}"),
            Table(["Priors", "Bayes factor", "Its natural log", "Probability, from even odds"], rows, left=2),
        ]
    note = (
        "A Bayes factor says how many times better the hypothesis predicted the data than the model as written, or "
        "the reverse. Multiply your own prior odds by it. Unlike an estimate, it depends on the priors however "
        "many data there are. ± is the error of the computation."
    )
    return [*found, Paragraph(note, is_note=True)] if found else []


def _from_even_odds(log_bf: float, mcse: float) -> str:
    chance = special.expit(min(log_bf, SHORT_OF_CERTAIN))
    return probability(chance, mcse * max(chance * (1 - chance), special.expit(-SHORT_OF_CERTAIN)))
