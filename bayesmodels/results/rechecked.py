"""Readies another release's fit for a sweep or a report, which set its results beside new ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesmodels.errors import listing
from bayesmodels.results.decisions import Worths, decide
from bayesmodels.results.fit import Fit
from bayesmodels.results.questions import Answer, answer_all
from bayesmodels.results.same_fit import TOLERANCE, is_of_another_release
from bayesmodels.results.summary import summarise

MOST_ERRORS, MOST_SHIFT, MOST_WIDENING = 5, 0.05, 0.25
"""How far an answer may move when it is worked out again: in Monte Carlo errors, and in sds for its mean and its sd."""
LEAST_SD = 1e-9
"""As a share of the mean, so that rounding does not move an answer that is certain."""


def rechecked(fit: Fit) -> tuple[Fit, list[str]]:
    """With its results worked out again from its draws, less those that come out otherwise; and a sentence on them."""
    analysis, config, result, seed = fit.analysis, fit.analysis.config, fit.result, fit.settings.seed
    analysis.require_model()
    if not is_of_another_release(config, fit.versions):
        return fit, []
    now, decisions = answer_all(analysis, result, seed), decide(fit.model, analysis.decisions, result, seed)
    questions = {
        label: question
        for label, question in analysis.questions.items()
        if not any(_answer_differs(fit.answers.get(name), now[name]) for name in question.names(label))
    }
    left_out = [f"“{label}”" for label in config.questions if label not in questions]
    config = replace(config, questions={label: config.questions[label] for label in questions})
    if _decision_differs(fit.decisions, decisions):
        left_out.append("the decision")
        config, analysis, decisions = replace(config, decisions={}), replace(analysis, decisions={}), {}
    told = [f"Left out, as read otherwise now than when it was fitted: {listing(left_out)}."] if left_out else []
    fit = replace(
        fit,
        analysis=replace(analysis, config=config, questions=questions),
        summary=summarise(fit.model, result, config.interval),
        answers={name: now[name] for label, question in questions.items() for name in question.names(label)},
        decisions=decisions,
        notes=[*fit.notes, *told],
    )
    return fit, told


def _answer_differs(then: Answer | None, now: Answer) -> bool:
    if then is None:
        return True
    sd = then.sd + LEAST_SD * abs(then.mean)
    has_moved = abs(now.mean - then.mean) > MOST_ERRORS * np.hypot(then.mcse, now.mcse) + MOST_SHIFT * sd
    return has_moved or (not now.is_probability and abs(now.sd - then.sd) > MOST_WIDENING * sd)


def _decision_differs(then: Worths, now: Worths) -> bool:
    if then.keys() != now.keys():
        return True
    before, after = (
        pd.DataFrame(worths, ["expected_utility", "mcse"], dtype=float).to_numpy() for worths in (then, now)
    )
    allowed = MOST_ERRORS * np.hypot(before[1], after[1]) + TOLERANCE * np.abs(before[0])
    return bool(np.any(np.abs(after[0] - before[0]) > allowed))
