"""Configs that must be refused. In the corpus, each `>>` line is a part of the message."""

import re

import numpy as np
import pandas as pd
import pytest
from unfitted import load

import bayesmodels as bm
from bayesmodels.data import files

DEFAULTS = {
    "data": "data: {length: [4, 7, 5], age: [1, 2, 0], lake: [Ness, Ness, Tay], rain: [8, NA, 3]}",
    "model": "model: length ~ Normal(m, 1)",
    "priors": "priors: {m: Normal(0, 5)}",
}
"""Added to a case that has no such key."""

CORPUS = """
== an lme4 formula
model: length ~ age + (1|lake)
>> formula in the style of lme4 or brms
>> mu = b0 + b_age * age + u_lake[lake]
>> u_lake[lake] ~ Normal(0, sd_lake)
== an lme4 formula with correlated slopes, and with a double bar
model: length ~ age + (1 + age | lake) + (age || rain)
>> (u_lake, u_lake_age)[lake] ~ MvNormal([0, 0], sd=[sd_lake, sd_lake_age], corr=R_lake)
>> u_rain_age[rain] ~ Normal(0, sd_rain_age)
== zeros under a distribution that has none
data: {length: [0, 0, 5]}
model: length ~ LogNormal(m, 1)
>> write Hurdle(p_zero, LogNormal(...))
== an outcome that only marks the zeros of a hurdle
data: {paid: [0, 0, 0, 0, 0, 3, 4, 5, 6, 7], bought: [no, no, no, no, no, yes, yes, yes, yes, yes]}
model: ["bought ~ Bernoulli(p)", "paid ~ Hurdle(1 - p, LogNormal(m, 1))", "p ~ Beta(1, 1)"]
>> `bought` only says whether `paid` is 0
== a brms response term
model: length | trials(10) ~ age
>> `k ~ Binomial(n, p)`
== dnorm, whose second argument differs between R and JAGS
priors: {m: dnorm(0, 0.01)}
>> Write Normal(0, sd=0.01) or Normal(0, precision=0.01)
== N with a second argument that may be a variance
priors: {m: N(0, 25)}
>> Write Normal(0, sd=25) or Normal(0, var=25)
== dbin, whose arguments are in another order
model: length ~ dbin(m, 10)
>> Write Binomial(n, p)
== another tool's argument, whose twin here must be named
model: length ~ Gamma(mean=exp(m), phi=2)
>> Gamma(shape, rate) or
>> Gamma(mean=..., shape=...)
== a distribution that is spelled like another
model: length ~ GammaPoisson(exp(m), 2)
>> Write NegativeBinomial(mean, shape)
== functions that are spelled like others, and e
model: length ~ Normal(m * log2(age + 1) + median(age) + e^m, 1)
>> Write log(x) / log(2)
>> For that of a column, give the number
>> write exp(x)
== the sd of one new group
model: ["length ~ Normal(mu, 1)", "mu = a[lake] + age", "a[lake] ~ Normal(m, 1)"]
questions: ["sd(mu(lake=new, age=1))"]
>> Ask for it alone
== correlated chains
model: ["length ~ Normal(u, 1)", "(u, v)[first] ~ MvNormal([0, 0], sd=[1, 1], corr=0.5)"]
>> cannot be a chain
== a squared sd
model: length ~ Normal(m, 2^2)
>> Write Normal(m, 2) or Normal(m, var=2^2)
== a squared scale
model: length ~ StudentT(4, m, 3²)
>> Write StudentT(4, m, 3)
== a JAGS loop
model: |
  for (i in 1:3) {
    length[i] ~ Normal(m, 1)
  }
>> loops are not needed
>> leave out `[i]`
== JAGS truncation
priors:
  m: Normal(0, 1) T(0,)
>> lower=0
== PyMC's truncation
priors: {m: TruncatedNormal(0, 1)}
>> Truncate with `lower=` and `upper=`
== Stan's links in the name
model: length ~ poisson_log(m)
>> with the line log(mean) = ...
== a distribution after an equals sign
model: length = Normal(m, 1)
>> Write `length ~ ...`
== R's I()
model: length ~ Normal(m * I(age^2), 1)
>> Write arithmetic as it is
== a misspelt distribution
priors: {m: Nromal(0, 1)}
>> Did you mean `Normal`?
== a misspelt argument
priors: {m: Normal(0, std=1)}
>> has no argument `std`
>> Did you mean `sd`?
== a decimal comma
priors: {m: Exponential(0,5)}
>> too many arguments
== a missing operator
model: length ~ Normal(m age, 1)
>> To multiply, write `m * age`
== an open bracket
model: length ~ Normal(m, 1
>> check that its brackets close
== two statements on a line
model: length ~ Normal(mu, 1); mu = m
>> Give each statement its own line
== arithmetic on the left
model: log(length + 1) ~ Normal(m, 1)
>> the left side must be a name
== code
model: length ~ Normal(m + __import__("os").getpid(), 1)
>> Only the functions of the model language can be called
== a number past float64
priors: {m: Normal(0, 1e400)}
>> too large
== no prior
model: length ~ Normal(m, spread)
>> `spread` is not a column, and has no prior
>> `spread: HalfNormal(10)`
== a misspelt prior
model: length ~ Normal(m + slope * age, 1)
priors: {m, slpoe: Normal(0, 1)}
>> `slope` is not a column, and has no prior
>> Did you mean `slpoe`?
== a misspelt outcome, though a question uses it
model: lenght ~ Normal(m * age, 1)
questions: [lenght(age=2)]
>> Did you mean `length`?
== a second outcome in another letter case
model: [length ~ Normal(m * Age, 1), Age ~ Normal(0, 1)]
>> `Age` differs from a column only in letter case
== no outcome
model: length = m * age
>> no column of the data is an outcome
== a prior named as a column
priors: {m, age: Normal(0, 1)}
>> `age` is also a column
== a name declared twice
model: [length ~ Normal(m, 1), m ~ Normal(1, 1)]
>> `m` is already declared
== a circle
model: [length ~ Normal(hen, 1), hen = egg + m, egg = 2 * hen]
>> `hen` needs `egg` needs `hen`
== an outcome that predicts itself
model: length ~ Normal(m * length, 1, lower=0)
>> used in its own distribution
== columns on the left of MvNormal
model: |
  (length, age) ~ MvNormal([m, m], sd=[1, 1], corr=0.5)
>> MvNormal declares unknowns
== an index that the prior lacks
model: length ~ Normal(m[lake], 1)
>> declare it as `m[lake]`
== a group's prior with a column that varies in it
model: |
  length ~ Normal(a[lake], 1)
  a[lake] ~ Normal(m * age, 1)
>> `age` must be constant within each `lake`
== a choice from 0 in a list that counts from 1
model: |
  length ~ Normal(means[z[row]], 1)
  means = [m, 3]
  z[row] ~ Bernoulli(0.5)
>> write means[z + 1]
== a column that points outside a list
model: |
  length ~ Normal(means[age], 1)
  means = [m, 3]
>> column `age` picks no entry of `means`, which has 1 to 2, in row 3
== a scale whose prior can be negative
model: length ~ Normal(0, m)
>> its prior allows other values
== a missing predictor
model: length ~ Normal(m * rain, 1)
>> column `rain` is missing, in row 2
>> `missing: drop`
== words as numbers
model: length ~ Normal(m * lake, 1)
>> column `lake` has text where numbers are needed
>> `lake: {levels: [Ness, Tay]}`
== a log of 0
model: length ~ Normal(m * log(age), 1)
>> `log(age)` is not a finite number, in row 3
== a zero where only positive values can be
model: age ~ Gamma(2, exp(m))
>> column `age` has a value that Gamma cannot give (it must be above 0), in row 3 (`0`)
== more successes than trials
model: length ~ Binomial(6, inv_logit(m))
>> (it must be from 0 to 6), in row 2 (`7`)
== shares as counts
data: {share: [0.25, 0.5]}
model: share ~ Poisson(exp(m))
>> a whole number, 0 or more), in rows 1, 2 (`0.25`)
== a pair coded 1 and 2
data: {sex: [1, 2]}
model: sex ~ Bernoulli(inv_logit(m))
>> the second counts as 1
== ordered words with no order
model: lake ~ Ordered(0, m)
>> the order of the classes of `lake` is not known
== a value outside the levels
model: length ~ Normal(m * lake, 1)
columns: {lake: {levels: [Ness, Lomond]}}
>> not among its `levels` (Ness, Lomond), in row 3 (`Tay`)
== a repeated level
columns: {lake: {levels: [Ness, Ness]}}
>> a level is blank or repeated
== a misspelt override
sensitivity: {broad: {mm: Normal(0, 50)}}
>> the override `mm` matches no prior or constant
== an override of a constant that nothing uses
constants: {width: 1}
sensitivity: {broad: {width: 9}}
>> nothing uses the constant `width`
== an override that no distribution can take
sensitivity: {broad: {m: Normal(0, -2)}}
>> the `sd` of Normal must be above 0, not -2
== a pinned outcome
hypotheses: {none: {length: 0}}
>> `length` is an outcome
== a pinned entry of something that has none
hypotheses: {none: {"m[1]": 0}}
>> only a level or an entry of dot() can be pinned
== a pinned level that the data lack
model: length ~ Normal(m[lake], 1)
priors: {"m[lake]": "Normal(0, 5)"}
hypotheses: {same: {"m[Nes]": "m[Tay]"}}
>> `lake` is never `Nes`
== a distribution before the chance of a zero
model: length ~ ZeroInflated(Poisson(3), m)
>> ZeroInflated takes its arguments in another order
>> Write ZeroInflated(p_zero, dist)
== an unknown divided by a zero in the data
model: length ~ Normal(m / age, 1)
>> `m / age` is not a finite number, in row 3
== a log of zero in the branch that its row takes
model: length ~ Normal(where(age < 2, m * log(age), 0), 1)
>> `log(age)` is not a finite number, in row 3
== a misspelt key
question: {a: m}
>> Did you mean `questions`?
== a repeated key
constants:
  width: 1
  width: 2
>> line 3: the key `width` is repeated
== no space after a colon
priors:
  m:Normal(0,1)
>> with a space after the colon
== square brackets in flow style
priors: {m[lake]: Normal(0, 1)}
>> use quotes, or write one entry a line
== a colon in a title
title: Trout: a study
>> Put the whole value in quotes
== a tag
title: !!python/name:os.getcwd
>> YAML tag
== an alias of itself
title: &loop [*loop]
>> no finished anchor
== inline values without brackets
data: {length: 4, 7, 5}
>> values go in square brackets
== inline values that look like a decimal comma
data:
  length: 4,7
>> values go in square brackets
== inline columns of two lengths
data: {length: [4, 7], age: [1]}
>> length has 2, age has 1
== a file that is not there
data: trout.csv
>> there is no data file
== a percentage as a mass
interval: {mass: 95}
>> `95` is not a number from 0.01 to 0.9999
== by a column that is not there
by: lakes
>> Did you mean `lake`?
"""
CASES = dict(case.split("\n", 1) for case in CORPUS.split("\n== ")[1:])


def refusal(folder, text, data=None):
    added = [line for key, line in DEFAULTS.items() if not re.search(f"^{key}:", text, re.MULTILINE)]
    (folder / "trout.yaml").write_text("\n".join([text, *added]), encoding="utf-8")
    with pytest.raises(bm.InputError) as caught:
        load(folder / "trout.yaml", data)
    return caught.value


def test_the_defaults_alone_are_accepted(tmp_path):
    (tmp_path / "trout.yaml").write_text("\n".join(DEFAULTS.values()))
    assert load(tmp_path / "trout.yaml").rows_used == 3


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_refusal_gives_the_place_and_the_cause(tmp_path, case):
    text, *parts = case.rstrip().split("\n>> ")
    error = refusal(tmp_path, text)
    assert parts and [part for part in parts if part not in str(error)] == []
    assert all("trout.yaml" in problem.where.file for problem in error.problems)


def model(*lines):
    return "model: |\n  " + "\n  ".join(lines)


def chain(count, step):
    return model("length ~ Normal(v0, 1)", *(step.format(n, n + 1) for n in range(count)), f"v{count} = m * age")


NUMBERS = list(range(1, 41))
ALIASES = "".join(f"  k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(9))
PAST_LIMITS = {
    "limit of 250,000 bytes": "description: " + "long " * 51_000,
    "nested more than 10 deep": "title: " + "[" * 3000 + "]" * 3000,
    "limit of 100,000 values": f"constants:\n  k0: &k0 1\n{ALIASES}",
    "more than 1,000 statements": model(*(f"v{n} = 1" for n in range(1001))),
    "the limit is 1,000": f"priors: {{m, k: Normal(0, 1)}}\nsensitivity: {{grid: {{m: {NUMBERS}, k: {NUMBERS}}}}}",
    "variants times statements": model(*(f"v{n} = 1" for n in range(200)))
    + f"\nhypotheses: {{h: {{m: {[*range(300)]}}}}}",
    "limit of 5,000 symbols": model("v = [" + "1, " * 3000 + "]"),
    "nested more than 50 deep": model("v = " + "(" * 1000 + "1" + ")" * 1000),
    "more than 150 terms": model("v = 1" + " + 1" * 2000),
    "150 terms in a row": model("v = " + "0 < (" * 22 + "m" + ") < 1" * 22),
    "nested more than 200 deep": chain(900, "v{} = v{}"),
    "more than 200 deep": chain(900, "v{} ~ Normal(v{}, 1)"),
    "200 deep": chain(9, "v{} = " + "exp(" * 45 + "v{}" + ")" * 45),
    "written out": chain(9, "v{} = v{}" + " + 1" * 140),
    "over 20,000 parts": chain(20, "v{0} = v{1}(age=age + 1) + v{1}(age=2 * age)"),
    "MvNormal takes 2 to 8": model(f"({', '.join('abcdefghi')})[lake] ~ MvNormal({[0] * 9}, sd={[1] * 9}, corr=R)"),
    "Dirichlet needs 2 to 40": model(f"w ~ Dirichlet({[1] * 41})"),
}


@pytest.mark.slow
@pytest.mark.parametrize("message", PAST_LIMITS)
def test_a_config_past_a_limit(tmp_path, message):
    assert message in str(refusal(tmp_path, PAST_LIMITS[message]))


@pytest.mark.parametrize(
    ("rows", "text", "message"),
    [
        (41, "model: length ~ Ordered(0, m)", "takes 2 to 40 classes"),
        (2002, "model: length ~ Normal(dot(m, tag), 1)", "dot() takes 1 to 2,000 terms"),
        (5001, "by: tag", "`by` takes at most 5,000"),
        (200_001, "model: length ~ Normal(m[row], 1)\npriors:\n  m[row]: Normal(0, 1)", "takes 1 to 200,000"),
    ],
)
def test_data_past_a_limit(tmp_path, rows, text, message):
    data = pd.DataFrame({"length": np.arange(rows), "tag": [f"fish {n}" for n in range(rows)]})
    assert message in str(refusal(tmp_path, text, data))


def test_a_data_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(files.MAX_BYTES + 1)
    assert "larger than the limit of 2,000,000,000 bytes" in str(refusal(tmp_path, "data: huge.csv"))
