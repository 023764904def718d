"""The answers, and whether to trust them."""

import numpy as np
import pandas as pd

from bayesmodels.catalog.domains import BINARY, COUNT
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.language.text import to_text
from bayesmodels.model.expr import Expr
from bayesmodels.report.blocks import Block, Bullets, Cards, Folded, Heading, Paragraph, Status, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.naming import meaning, plain_name
from bayesmodels.report.sections import goodness, tables
from bayesmodels.report.wording import (
    HOW,
    MOST_ITEMS,
    Row,
    answer_parts,
    answer_text,
    as_dates,
    decision_rows,
    first_few,
    is_yes_no,
    joined,
    summarised,
    what_is_simulated,
)
from bayesmodels.results.decisions import best_actions
from bayesmodels.results.description.levels import sample_sizes
from bayesmodels.results.fit import Fit
from bayesmodels.results.questions import of_quantities
from bayesmodels.results.rounding import bayes_factor, probability
from bayesmodels.results.units import is_date, unit_of, writer

MOST_CARDS = 6


def blocks(findings: Findings) -> list[Block]:
    fit, sweep = findings.fit, findings.sweep
    cards = _questions(fit) if fit.answers else _parameters(fit)
    found: list[Block] = [Cards(cards)] if cards else []
    # A warning comes before the numbers that it is about.
    found.insert(len(found) if fit.trustworthy else 0, trust(fit))
    if fit.model.outcomes:
        found.append(goodness.verdict(findings.goodness, fit.trustworthy))
    found += at_odds(findings.conflicts)
    found += [*_decisions(fit, sweep.decisions), *tables.blocks(fit)]
    words = _totals(fit) + [_evidence(label, own["log_bf"], own["mcse"]) for label, own in fit.hypotheses.items()]
    bullets = list(dict.fromkeys([*first_few(words, "fit.json"), *sweep.conclusions]))
    if bullets and (fit.decisions or fit.tables):
        found.append(Heading("How firm this is"))
    return [*found, Bullets(bullets)]


def at_odds(conflicts: list[str]) -> list[Status]:
    advice = "Change it, or say why you trust it more."
    return [Status("warn", "A prior is at odds with the data.", advice, conflicts[:6])] if conflicts else []


def _evidence(label: str, log_bf: float, mcse: float) -> str:
    if np.isnan(log_bf):
        return f"The Bayes factor of “{label}” is not available."
    if log_bf == -np.inf:
        return f"The hypothesis “{label}” is ruled out by the data."
    return f"The Bayes factor is {bayes_factor(log_bf, mcse)} the hypothesis “{label}”."


def _totals(fit: Fit) -> list[str]:
    """For hidden states that count something, such as occupied sites or animals: their sum."""
    analysis, sentences = fit.analysis, []
    for name in fit.model.hidden_states:
        key = analysis.model.unknowns[name].key.indices
        if key and name in analysis.model.reported and analysis.model.priors[name].support in (BINARY, COUNT):
            total = fit.result.values[name].sum(axis=1, keepdims=True, dtype=float)
            text = answer_text(
                of_quantities(total, fit.result.chains, analysis.config.interval)[0], analysis.config.interval
            )
            levels = f"{len(analysis.model.element_names(name)):,} levels of `{' by '.join(key)}`"
            called = f"`{name}` (“{words}”)" if (words := meaning(analysis, name)) else f"`{name}`"
            if is_yes_no(analysis, name):
                sentences.append(f"Of the {levels}, the number at which {called} is 1 is {text}.")
            else:
                sentences.append(f"Over the {levels}, {called} adds up to {text}.")
            if (sizes := sample_sizes(fit.model, fit.model.unknowns[name].key)) is not None and not sizes.all():
                sentences[-1] += f" That includes the {np.sum(sizes == 0):,} with no row in the fitted data."
    return sentences


def trust(fit: Fit) -> Status:
    notes = [note for note in fit.notes if note not in fit.analysis.notes]
    if fit.problems:
        problems = first_few(fit.problems, "fit.json")
        return Status("bad", "Do not trust these results.", "The fit failed its checks.", [*problems, *notes])
    how = fit.result.reason if fit.method == "exact" else f"The posterior was computed {HOW[fit.method]}."
    return Status("good", "The computation passed its checks.", f"{how} {what_is_simulated(fit)}".strip(), notes)


def _questions(fit: Fit) -> list[tuple[str, str, str, str]]:
    analysis, cards = fit.analysis, []
    for label, question in analysis.questions.items():
        if not (found := fit.answers.get(label)):
            continue
        value, interval = answer_parts(found)
        if interval:
            value, detail = _measured(analysis, question.parts[0].expr, found.row)
        else:
            detail = (
                f"{'posterior' if analysis.model.outcomes else 'prior'} probability" if found.is_probability else ""
            )
        cards.append((label, value, detail, to_text(analysis.config.questions[label])))
    return cards


def _parameters(fit: Fit) -> list[tuple[str, str, str, str]]:
    """With no question asked, the first few quantities stand in."""
    analysis, cards = fit.analysis, []
    singles = [(name, own.expr) for name, own in fit.model.reported.items() if own.plate.key.is_single]
    for name, expr in singles[:MOST_CARDS]:
        row = fit.summary.loc[name]
        if is_yes_no(analysis, name):
            least_error = 1 / fit.result.size if fit.result.is_chain else 0.0  # draws that all agree prove nothing
            value = probability(row["mean"], np.nan_to_num(row["mcse_mean"]) or least_error)
            detail = "probability of being 1"
        else:
            value, detail = _measured(analysis, expr, row)
        called = plain_name(analysis, name)
        cards.append((called, value, detail, "" if called == name else name))
    return cards


def _measured(analysis: Analysis, expr: Expr, row: Row) -> tuple[str, str]:
    """A card's two lines, with their unit or as dates."""
    (mean, _, interval), unit = summarised(row), unit_of(analysis, expr)
    if is_date(analysis, expr):
        (mean, interval), unit = as_dates(writer(analysis, expr), row), ""
    return f"{mean} {unit}".strip(), f"{analysis.config.interval} {interval} {unit}".strip()


def _choice(best: list[str]) -> str:
    names = joined([f"“{action}”" for action in best])
    if len(best) > 1:
        return f"{names} share the highest expected utility, as far as the computation can tell."
    return f"{names} has the highest expected utility." if best else "The actions cannot be ranked."


def _decisions(fit: Fit, by_variant: pd.DataFrame) -> list[Block]:
    if not fit.decisions:
        return []
    rows = decision_rows(fit.decisions)
    found: list[Block] = [
        Heading("Decision"),
        Paragraph(_choice(best_actions(fit.decisions))),
        Table(["Action", "Expected utility", "Expected loss", "Chance of being best"], rows),
        Paragraph("The expected loss is what an action gives up against the best one in hindsight.", is_note=True),
        Table(["Action", "Its utility"], [[a, to_text(fit.analysis.config.decisions[a])] for a, *_ in rows], left=2),
    ]
    if len(by_variant) > len(rows):
        chances = [
            [str(variant), *(probability(*own.set_index("action").loc[a, ["p_best", "mcse"]]) for a, *_ in rows)]
            for variant, own in by_variant.groupby("variant", sort=False)
        ]
        table = Table(["Chance of being best under", *(action for action, *_ in rows)], chances)
        found.append(table if len(chances) <= MOST_ITEMS else Folded("Under each variant", [table]))
    return found
