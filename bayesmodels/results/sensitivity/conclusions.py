"""Says in plain sentences which conclusions hold under other priors, and which move."""

import numpy as np
import pandas as pd

from bayesmodels.config.schema import BASELINE
from bayesmodels.errors import listing
from bayesmodels.language.text import to_text
from bayesmodels.model.expr import Type
from bayesmodels.results.fit import Fit
from bayesmodels.results.rounding import bayes_factor, probability, supported
from bayesmodels.results.sensitivity.power import CONFLICT, PRIOR_LED, SHARED, flat_priors
from bayesmodels.results.units import Writer, date_writer

SHIFT = 0.5
"""A mean has moved when it shifts by this many baseline sds."""
WIDTH_RATIO = 1.5
PROBABILITY_CHANGE = 0.1
HOLDING = "none shifts by half its sd or, for a yes or a no, by 0.1 in probability"
MOST_SENTENCES = 8
NOT_TESTED = "The priors were not tested. List other priors under `sensitivity` to see their effect."


def conclusions(
    fit: Fit,
    table: pd.DataFrame,
    worst: pd.DataFrame,
    power: pd.DataFrame,
    evidence: pd.DataFrame,
    actions: dict[str, list[str]],
) -> list[str]:
    """`worst` is what `furthest` gives. `actions` has the best ones under each fit that passed its checks."""
    others = table[table["variant"] != BASELINE]
    skipped = list(others["variant"][~others["trustworthy"]].unique())
    count = others["variant"].nunique() - len(skipped)
    under = {1: "the variant", 2: "both variants"}.get(count, f"all {count} variants")
    under += " that passed" if skipped else ""
    sentences = _variants(fit, worst, under) if count else []
    if skipped:
        sentences.append(f"Nothing can be said under {_quoted(skipped)}, where the fit failed its checks.")
    evidence = evidence[~evidence["variant"].isin(skipped)].dropna()
    swayed = _swayed(evidence)
    for label, rows in evidence.groupby("hypothesis", sort=False):
        low, high = (rows.loc[position] for position in (rows["log_bf"].idxmin(), rows["log_bf"].idxmax()))
        if label in swayed:
            ends = [f"{bayes_factor(end['log_bf'], end['mcse'])} it under “{end['variant']}”" for end in (low, high)]
            sentences.append(f"The Bayes factor of “{label}” hangs on the prior: it is {ends[0]}, and {ends[1]}.")
        elif len(rows) > 1:
            sentences.append(f"The Bayes factor of “{label}” stays within a factor of 2 wherever it exists.")
    if len(actions) > 1 and (best := actions.get(BASELINE)):
        changes = [f"{_either(own)} under “{label}”" for label, own in _changed(actions).items()]
        subject = f"The best action, {_either(best)},"
        same = f"is the same under every variant{' that passed' if skipped else ''}"
        sentences.append(f"{subject} becomes {listing(changes, 4)}." if changes else f"{subject} {same}.")
    return sentences + _power(fit, power) or [NOT_TESTED]


def _changed(actions: dict[str, list[str]]) -> dict[str, list[str]]:
    """The best ones under each variant that puts behind any of the baseline's, which are several in a tie."""
    best = set(actions.get(BASELINE, ()))
    return {label: own for label, own in actions.items() if not best.issubset(own)}


def _swayed(evidence: pd.DataFrame) -> list[str]:
    """The hypotheses whose Bayes factors differ by over a factor of 2."""
    logs = evidence.groupby("hypothesis", sort=False)["log_bf"]
    return [str(label) for label, own in logs if own.max() > own.min() + np.log(2)]


def what_moves(fit: Fit, worst: pd.DataFrame, evidence: pd.DataFrame, actions: dict[str, list[str]]) -> list[str]:
    """Each as the subject of a sentence."""
    subjects = [f"“{label}”" for label in _worth_telling(fit, worst).index]
    passed = evidence[evidence["variant"].isin(list(actions))].dropna()
    subjects += [f"The Bayes factor of “{label}”" for label in _swayed(passed)]
    return [*subjects, "The best action"] if _changed(actions) else subjects


def _either(actions: list[str]) -> str:
    return " or ".join(f"“{action}”" for action in actions)


def spread(table: pd.DataFrame) -> np.ndarray:
    """Each row's sd or, if it has none, a quarter of its interval: about the sd of a Normal with that 95% interval."""
    return np.where(np.isfinite(table["sd"]), table["sd"], (table["upper"] - table["lower"]) / 4)


def asked_by_name(fit: Fit) -> list[str]:
    """The rows of the summary that a question only renames. What is said of its answer need not be said again."""
    texts = (to_text(node) for label, node in fit.analysis.config.questions.items() if label in fit.answers)
    return [text for text in texts if text in fit.summary.index]


def _quoted(labels: list[str]) -> str:
    return listing((f"“{label}”" for label in labels), 6)


def _baseline(fit: Fit) -> pd.DataFrame:
    if not fit.answers:
        return fit.summary
    asked = pd.DataFrame([found.row for found in fit.answers.values()], list(fit.answers))
    return pd.concat([asked, fit.summary.drop([*asked.index, *asked_by_name(fit)], errors="ignore")])


def furthest(fit: Fit, table: pd.DataFrame) -> pd.DataFrame:
    """By quantity, its row under the trusted variant that changes it most. With a `score` over 1 it has moved."""
    others = table[(table["variant"] != BASELINE) & table["trustworthy"]]
    if others.empty:
        return others.assign(score=0.0)
    base = _baseline(fit)
    others = others[others["is_answer"] | ~others["quantity"].isin(list(fit.answers))]
    paired = base.reindex(others["quantity"])
    names = others["quantity"].str.split("[").str[0].mask(others["is_answer"], "")
    states = [name for name, own in fit.model.reported.items() if own.expr.type is Type.CONDITION]
    tests = [
        name
        for label, question in fit.analysis.questions.items()
        if question.is_probability or question.parts[0].expr.type is Type.CONDITION
        for name in question.names(label)
    ]
    is_chance = np.where(others["is_answer"], others["quantity"].isin(tests), names.isin(states))
    with np.errstate(all="ignore"):
        of_sds = others["sd"].to_numpy() / paired["sd"].to_numpy()
        of_intervals = (others["upper"] - others["lower"]).to_numpy() / (paired["upper"] - paired["lower"]).to_numpy()
        have_sds = np.isfinite(others["sd"].to_numpy() + paired["sd"].to_numpy())
        widening = np.abs(np.log(np.where(have_sds, of_sds, of_intervals))) / np.log(WIDTH_RATIO)
        change = np.abs(others["mean"].to_numpy() - paired["mean"].to_numpy())
        # A nearly certain state has a tiny sd, which doubles at no cost to anyone.
        widening = np.where(names.isin(_discrete(fit)), 0, widening)
        scores = np.where(is_chance, change / PROBABILITY_CHANGE, np.fmax(others["shift"].abs() / SHIFT, widening))
    worst = others.assign(score=np.nan_to_num(scores), is_chance=is_chance).sort_values("score", ascending=False)
    return worst.drop_duplicates("quantity").set_index("quantity").reindex(base.index).dropna(subset="score")


def _worth_telling(fit: Fit, worst: pd.DataFrame) -> pd.DataFrame:
    """Those that have moved: answers, single numbers and fixed effects, or else any."""
    moved = worst[worst["score"] > 1]
    is_main = moved.index.isin([*fit.answers, *fit.main_labels])
    return moved[is_main] if is_main.any() else moved


def _variants(fit: Fit, worst: pd.DataFrame, under: str) -> list[str]:
    if (moved := worst[worst["score"] > 1]).empty:
        return [f"Every estimate holds under {under}: {HOLDING}."]
    sentences, main, base = [], {*fit.answers, *fit.main_labels}, _baseline(fit)
    told = _worth_telling(fit, worst).head(MOST_SENTENCES)
    for label, row in told.iterrows():
        text = _movement(base.loc[[label]].iloc[0], row, row["is_chance"], date_writer(fit.analysis, label))
        sentences.append(f"“{label}” moves, most under “{row['variant']}”: {text}.")
    if rest := list(moved.index.drop(told.index)):
        sentences.append(f"Also moving: {listing((f'“{label}”' for label in rest), 3)}. sweep.csv has them all.")
    held = [label for label in worst.index[worst["score"] <= 1] if label in main]
    if held:
        sentences.insert(0, f"These hold under {under}: {_quoted(held)}.")
    return sentences


def _movement(old: pd.Series, new: pd.Series, is_probability: bool, as_date: Writer | None) -> str:
    if is_probability:
        before, after = (probability(row["mean"], np.nan_to_num(row["mcse_mean"])) for row in (old, new))
        return f"its probability goes from {before} to {after}"
    scale = float(spread(old.to_frame().T.astype(float))[0])

    def both(part: str) -> list[str]:
        if as_date and part != "sd":
            return [as_date(row[part]) for row in (old, new)]
        return [supported(row[part], scale, row.get(f"mcse_{part}", row["mcse_mean"])) for row in (old, new)]

    if abs(new["shift"]) > SHIFT and np.isfinite(old["mean"] + new["mean"]):
        return f"its mean goes from {' to '.join(both('mean'))} ({abs(new['shift']):.1f} sds)"
    if abs(new["shift"]) > SHIFT:
        return f"its median goes from {' to '.join(both('median'))}"
    if np.isfinite(old["sd"] + new["sd"]):
        return f"its sd goes from {' to '.join(both('sd'))}"
    before, after = (f"{lower} to {upper}" for lower, upper in zip(both("lower"), both("upper")))
    return f"its interval of {before} becomes {after}"


def _discrete(fit: Fit) -> list[str]:
    return [name for name, prior in fit.model.priors.items() if prior.discrete]


def _power(fit: Fit, power: pd.DataFrame) -> list[str]:
    is_main = power["quantity"].isin([*fit.answers, *fit.main_labels])
    power = pd.concat([power[is_main], power[~is_main]])  # only the first few are named
    conflicts, shared, led = (list(power["quantity"][power["diagnosis"] == d]) for d in (CONFLICT, SHARED, PRIOR_LED))
    sentences = []
    if conflicts:
        advice = "check that the priors say what you mean"
        sentences.append(f"The prior and the data pull apart on {_quoted(conflicts)}: {advice}.")
    if shared:
        sentences.append(f"Both the prior and the data shape {_quoted(shared)}.")
    if led:
        sentences.append(f"The prior outweighs the data for {_quoted(led)}: say so when you report it.")
    if not sentences and power["prior"].notna().any():
        sentences.append("Giving the priors slightly more or less weight moves no posterior that was checked.")
        if untested := [*fit.model.processes, *flat_priors(fit)]:
            sentences[-1] += f" That does not test the prior of {_quoted(untested)}."
    return sentences or ([] if fit.model.fitted else ["No data bear on any unknown, so every estimate is the prior's."])
