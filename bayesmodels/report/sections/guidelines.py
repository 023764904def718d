"""The steps of the Bayesian Analysis Reporting Guidelines, each filled in or left to the author."""

from bayesmodels.report.blocks import Block, Paragraph, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.wording import HOW, counted, joined

type Step = tuple[list[str], list[str]]
"""The sentences on what the report has, and on what is left to write."""


def blocks(findings: Findings) -> list[Block]:
    steps = {
        "Preamble": _preamble,
        "1. Explain the model": _model,
        "2. Report details of the computation": _computation,
        "3. Describe the posterior distribution": _posterior,
        "4. Report decisions, if any": _decisions,
        "5. Report sensitivity analysis": _sensitivity,
        "6. Make it reproducible": _reproducible,
    }
    rows = [[title, *map(" ".join, step(findings))] for title, step in steps.items()]
    return [
        Paragraph(
            "After the steps of Kruschke, J. K. (2021). Bayesian Analysis Reporting Guidelines. Nature Human "
            "Behaviour 5, 1282–1291. doi:10.1038/s41562-021-01177-7. Its Table 1 has the points of each step in full."
        ),
        Table(["Step", "In this report", "Yours to write"], rows, left=3),
    ]


def _preamble(findings: Findings) -> Step:
    questions = findings.fit.analysis.questions
    done = [f"{counted(len(questions), 'question')}, under Answers."] if questions else []
    return done, ["The goals of the analysis and, if your readers need it, why it is Bayesian."]


def _model(findings: Findings) -> Step:
    model = findings.fit.model
    left = ["What the variables and parameters mean, which parameters are of primary interest, and why these priors."]
    if any(unknown.key.indices and unknown.parents for unknown in model.unknowns.values()):
        left.append("The model’s levels, and any covariances, in words.")
    if not model.outcomes:
        return ["The priors are under Data and model."], left
    done = ["The variables, the likelihood and the priors are, as equations, under Data and model."]
    if findings.has_prior_checks:
        done.append("The priors’ predictions are under Predictive checks.")
    else:
        done.append("There is no prior predictive check.")
    return done, left


def _computation(findings: Findings) -> Step:
    fit, left = findings.fit, []
    done = [f"Computed {HOW[fit.method]}.", "The software is under Methods."]
    if len(fit.sampled):
        done.append("The worst R-hat and effective sample sizes are under Diagnostics, and all are in summary.csv.")
        if fit.answers:
            left.append(
                "R-hat and the effective sample size of each derived value. A question has only its Monte Carlo "
                "error: make it a definition in the model to get both."
            )
    elif fit.result.is_chain:
        done.append("R-hat and the effective sample sizes are in summary.csv.")
    else:
        done.append("No chains had to converge.")
    if fit.method in ("laplace", "grid"):
        left.append("How far the approximation can be trusted, above all in the tails.")
    return done, left if fit.trustworthy else ["Mend the failed checks first."]


def _posterior(findings: Findings) -> Step:
    model, config = findings.fit.model, findings.fit.analysis.config
    done, left = [f"Means with their {config.interval} are under Posterior."], ["What the estimates mean."]
    if findings.goodness.fits is False:
        done.append("The predictive checks found a misfit.")
        left.append("Whether the misfit matters to your questions.")
    elif model.outcomes:
        done.append("The fit to the data is under Predictive checks.")
    if config.hypotheses:
        done.append("Bayes factors and the hypotheses’ probabilities are under Evidence.")
    return done, left


def _decisions(findings: Findings) -> Step:
    config = findings.fit.analysis.config
    if not (config.hypotheses or config.decisions):
        return ["None were asked for."], []
    done, left = [], ["Why a decision is needed, its threshold, and your prior odds or utilities."]
    if config.hypotheses:
        done.append("Bayes factors, under Evidence.")
        left.append("For a Bayes factor, the least prior probability that meets the threshold.")
    if config.decisions:
        done.append("Expected utilities, under Answers.")
    return done, left


def _sensitivity(findings: Findings) -> Step:
    variants = findings.fit.analysis.config.variants
    ways = ["Power-scaling"] if findings.is_power_scaled else []
    if variants:
        ways.append(counted(len(variants), "variant"))
    left = "Why these are the priors worth trying." if variants else "Try the priors that a sceptic would use."
    return [f"{joined(ways)}, under Sensitivity."] if ways else [], [left]


def _reproducible(findings: Findings) -> Step:
    done = ["The versions, the seed and the hashes are under Methods. The saved fit has the draws."]
    return done, ["Post the config, the data and the saved fit where readers can find them."]
