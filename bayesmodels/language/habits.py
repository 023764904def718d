"""Recognises other tools' notation, to show the line as it should be written."""

import re
from contextlib import suppress

from bayesmodels.language.tokens import PLAIN_NAME

R_DISTRIBUTIONS = {
    "dbin": "Binomial(n, p)",
    "dbinom": "Binomial(n, p)",
    "dcauchy": "Cauchy(loc, scale)",
    "dlnorm": "LogNormal(meanlog, sdlog)",
    "dnbinom": "NegativeBinomial(mean, shape)",
    "dnegbin": "NegativeBinomial(mean, shape)",
    "dgampois": "NegativeBinomial(mean, shape)",
    "GammaPoisson": "NegativeBinomial(mean, shape)",
    "dweib": "Weibull(shape, scale)",
    "dweibull": "Weibull(shape, scale)",
    "dzipois": "ZeroInflated(p_zero, Poisson(mean))",
    "ZIPoisson": "ZeroInflated(p_zero, Poisson(mean))",
    "dcat": "Categorical([p1, p2, ...])",
    "dmulti": "(a, b, c) ~ Multinomial(p)",
    "dmultinom": "(a, b, c) ~ Multinomial(p)",
    "dt": "StudentT(df, loc, scale)",
    "t": "StudentT(df, loc, scale)",
    "bernoulli_logit": "Bernoulli(p), with the line logit(p) = ...",
    "binomial_logit": "Binomial(n, p), with the line logit(p) = ...",
    "poisson_log": "Poisson(mean), with the line log(mean) = ...",
    "neg_binomial_2": "NegativeBinomial(mean, shape)",
}
"""Spellings whose arguments differ between R, JAGS and Stan, or that have no twin here."""

SAME_EVERYWHERE = {
    "dbern": "Bernoulli",
    "dpois": "Poisson",
    "dunif": "Uniform",
    "dexp": "Exponential",
    "dbeta": "Beta",
    "dgamma": "Gamma",
    "U": "Uniform",
    "Unif": "Uniform",
    "Exp": "Exponential",
    "Bern": "Bernoulli",
    "Bin": "Binomial",
    "Pois": "Poisson",
}

FUNCTION_ADVICE = {
    **dict.fromkeys(
        ("I", "factor", "poly", "s"), "Write arithmetic as it is, as in b2 * x^2. For a factor, index by it: a[x]."
    ),
    "log2": "Write log(x) / log(2).",
    "median": "Ask for a quantity alone: the answer has its median. For that of a column, give the number.",
    "offset": "Add the term as it is, with no coefficient: log(mu) = log(hours) + b0.",
    "softmax": "Give the scores as `logits=`, as in Categorical(logits=[0, a, b]).",
    "var": "Write sd(x)^2.",
}
"""For a function that the language lacks. The one that is spelled most alike would mean something else."""

SIGN_ADVICE = {
    "|": "For either of two conditions write `or`. For the chance of A given B, ask P(A and B) and P(B).",
    ",": "Decimals are written with a point, as in 0.5.",
    "%": "Write a share as a decimal, as in 0.05.",
    ".": "Only the functions of the model language can be called.",
    "$": "Write the column's name alone.",
    "/": "A comment starts with `#`.",
    "~": "Each statement needs its own line, under `model: |`.",
    ":": "Under `model`, write `name ~ Distribution(...)`. An interaction is a product, as in b * x1 * x2.",
    **dict.fromkeys("{}", "Blocks and loops are not needed: a statement holds for every row."),
    **dict.fromkeys("\"'`", "A quote is not closed."),
}
"""For a sign that stands where it cannot."""

MOST_CROSSINGS = 8
"""Each can double the number of terms."""

_NAME = rf"`[^`\n]+`|{PLAIN_NAME}"
_GROUP = re.compile(r"\((?P<effects>[^()|]+)(?P<bars>\|\|?)(?P<groups>[^()|]+)\)")
_GROUP_OF_ANY_KIND = re.compile(r"(^|\+)\s*\([^|]+\|")
_CALL = re.compile(r"[\w`]\s*\(")
_NO_TRANSLATION = "This one has no ready translation. docs/migrating.md shows how each kind of term is written."

type Term = tuple[str, ...]
"""The columns whose product it is. The intercept has none."""


def formula_advice(outcome: str, right: str) -> str | None:
    """The model that a formula such as `x + (1|g)` stands for, or None if `right` is no formula."""
    right = right.split("#")[0].strip()
    unquoted = re.sub(r"`[^`]*`", "x", right)
    if not _CALL.search(unquoted) and re.search(r"[-+*:/^|]", unquoted):
        with suppress(ValueError):
            lines = _statements(outcome if re.fullmatch(PLAIN_NAME, outcome) else f"`{outcome}`", right)
            opening = "Write, with the distribution that suits the outcome and a prior for each unknown:"
            closing = "For a column of words, write dot(b, soil) in place of b * soil."
            return "\n".join([opening, *(f"  {line}" for line in lines), closing])
    return _NO_TRANSLATION if _GROUP_OF_ANY_KIND.search(unquoted) else None


def _statements(outcome: str, formula: str) -> list[str]:
    """Raises ValueError for a formula that is not wholly understood."""
    taken = {name.strip("`") for name in (outcome, *re.findall(_NAME, formula))}

    def fresh(*parts: str) -> str:
        """A name that is neither a column's nor another unknown's."""
        name = "_".join(
            part if re.fullmatch(PLAIN_NAME, part) else re.sub(r"\W+", "_", part).strip("_") for part in parts
        )
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    fixed, groups = _split(formula)
    mu, sigma = fresh("mu"), fresh("sigma")
    mean, priors = [" * ".join([fresh("b", *term) if term else fresh("b0"), *term]) for term in fixed], []
    for group, terms, are_correlated in groups:
        index = f"[{', '.join(group)}]"
        effects, sds = ([fresh(prefix, *group, *term) for term in terms] for prefix in ("u", "sd"))
        mean += [" * ".join([effect + index, *term]) for effect, term in zip(effects, terms)]
        if are_correlated and len(terms) > 1:
            zeros, corr = ", ".join("0" * len(terms)), fresh("R", *group)
            priors.append(f"({', '.join(effects)}){index} ~ MvNormal([{zeros}], sd=[{', '.join(sds)}], corr={corr})")
            priors.append(f"{corr} ~ LKJ(2)")
        else:
            priors += [f"{effect}{index} ~ Normal(0, {sd})" for effect, sd in zip(effects, sds)]
    if not mean:
        raise ValueError("no terms")
    return [f"{outcome} ~ Normal({mu}, {sigma})", f"{mu} = {' + '.join(mean)}", *priors]


def _split(formula: str) -> tuple[list[Term], list[tuple[Term, list[Term], bool]]]:
    """The fixed terms; and each grouping, with the terms that vary by it and whether they are correlated."""
    groups = []
    for found in _GROUP.finditer(formula):
        before, after = formula[: found.start()].rstrip(), formula[found.end() :].lstrip()
        if before[-1:] not in ("", "+") or after[:1] not in ("", "+", "-") or before.count("(") != before.count(")"):
            raise ValueError("a group's term is not simply added")
        if not (groupings := [term for term in _terms(found["groups"]) if term]):
            raise ValueError("no column names the groups")
        groups += [(grouping, _terms(found["effects"]), found["bars"] == "|") for grouping in groupings]
    stand_in = "`|`"
    return [term for term in _terms(_GROUP.sub(stand_in, formula)) if term != (stand_in,)], groups


def _terms(formula: str) -> list[Term]:
    """By R's rules, and in its order: main effects first."""
    from patsy import ModelDesc, PatsyError

    # Patsy reads names as Python, where `class` and `x.1` are none.
    aliases: dict[str, str] = {}
    plain = re.sub(_NAME, lambda name: aliases.setdefault(name[0], f"v{len(aliases)}"), formula)
    powers = re.findall(r"(?:\^|\*\*)\s*(\d+)", plain)
    if plain.count("*") + plain.count("):") + sum(2 * int(power) for power in powers) > MOST_CROSSINGS:
        raise ValueError("too many terms to show")
    if not re.fullmatch(r"[\w\s()+*:/^-]+", plain):
        raise ValueError("no formula")
    names = {alias: name for name, alias in aliases.items()}
    try:
        described = ModelDesc.from_formula(plain.replace("^", "**"))
        terms = [tuple(names[factor.code] for factor in term.factors) for term in described.rhs_termlist]
    except (PatsyError, KeyError, RecursionError) as error:
        raise ValueError("no formula") from error
    return sorted(terms, key=len)
