"""Rewrites the multivariate distributions as univariate ones, so that nothing later needs to know about them.

The entries that users see, such as `R[a,b]` and `w[1]`, become definitions.
"""

from dataclasses import replace
from functools import reduce

from bayesmodels.data.dataset import Dataset
from bayesmodels.errors import InputError, Problems, suggest
from bayesmodels.frontend.classes import classes_of
from bayesmodels.frontend.laws import squeezed
from bayesmodels.language.syntax import (
    Binary,
    Call,
    Index,
    Key,
    Name,
    Node,
    Number,
    Statement,
    Unary,
    Vector,
    children,
    walk,
)

MAX_CORRELATED = 8
MAX_SHARES = 40
DESCRIBED = {
    "MvNormal([means], sd=[sds], corr=R)": "Correlated effects, declared together as in `(a, b)[group]`.",
    "LKJ(eta)": "A prior for the correlations of an MvNormal. Above 1, `eta` favours weak ones.",
    "Dirichlet(concentration)": "Shares that add up to 1. One number holds for every share.",
    "Multinomial(p)": "Counts in several columns, as in `(a, b, c)`, given each row's total. It also takes `logits=`.",
    "Between(dist)": "A value of `dist` that is known only to lie between two columns, as in `(low, high)`.",
}


def expand(
    statements: list[Statement], originals: list[Statement], dataset: Dataset, problems: Problems
) -> list[Statement]:
    """`originals` are the statements before any override."""
    were_shares = {statement.name for statement in originals if _calls(statement, "dirichlet")}
    result: list[Statement] = []
    matrices = {s.name: s for s in statements if _calls(s, "lkj")}
    for statement in statements:
        is_several = len(statement.names) > 1 and not is_joint(statement)
        if statement.condition and (statement.name in {*matrices, *were_shares} or is_several):
            problems.add("`if` picks the rows of an outcome, and this is none.", "Leave it out.", statement.where)
        if statement.name in matrices and (statement.index or statement.link):
            problems.add("a matrix of correlations takes no index and no link.", "Leave it out.", statement.where)
    zeros = [Name(s.name) for s in statements if s.relation == "=" and s.right == Number(0) and not s.link]
    for statement in statements:
        with problems.gathering(statement.where):
            if _calls(statement, "mvnormal") or _calls(statement, "multivariatenormal"):
                _check_is_no_chain(statement, dataset)
                result += _correlated(statement, matrices, zeros)
            elif is_joint(statement):
                result += _outcomes(statement, statements, dataset)
            elif len(statement.names) > 1:
                what = "only MvNormal, Multinomial and Between take several names together."
                raise InputError(what, "Write a line for each.")
            elif _calls(statement, "dirichlet"):
                result += _shares(statement, statements, dataset)
            elif statement.name in were_shares and isinstance(statement.right, Vector):
                result += _fixed_shares(statement, statements, dataset)
            elif labels := _classes_of_list(statement, statements):
                result += _named_shares(statement, labels, list(children(statement.right)))
            elif not _calls(statement, "lkj"):
                result.append(statement)
    for name, statement in matrices.items() if not problems.found else ():
        problems.add(f"no MvNormal has `corr={name}`.", "Use it there, or remove it.", statement.where)
    return result


def rounding_of_shares(count: int) -> float:
    """How far typed shares may miss a sum of 1. Each may have been rounded to two places."""
    return max(0.02, 0.005 * count) + 1e-12


def _calls(statement: Statement, family: str) -> bool:
    right = statement.right
    return statement.relation == "~" and isinstance(right, Call) and squeezed(right.name) == family


def is_joint(statement: Statement) -> bool:
    """Whether it gives the law of several columns together."""
    return _calls(statement, "multinomial") or _calls(statement, "between")


def _outcomes(statement: Statement, statements: list[Statement], dataset: Dataset) -> list[Statement]:
    """One for each class of a Multinomial, and one for both ends of Between."""
    names, is_between = statement.names, _calls(statement, "between")
    if is_between and len(names) != 2:
        raise InputError("Between takes two columns on its left.", "Write it as (low, high) ~ Between(...).")
    if not 2 <= len(names) <= MAX_SHARES:
        what = f"Multinomial takes 2 to {MAX_SHARES} columns on its left."
        raise InputError(what, "Put them in brackets, as in (a, b, c) ~ Multinomial(p).")
    declared = [name for other in statements for name in other.names]
    for name in names:
        if name not in dataset:
            raise InputError(f"`{name}` is not a column of the data.", suggest(name, dataset.names, "columns"))
        if declared.count(name) > 1:
            raise InputError(f"`{name}` is declared twice.", "Remove one of the two.")
    return [replace(statement, names=(name,), together=names) for name in (names[:1] if is_between else names)]


def _classes_of_list(statement: Statement, statements: list[Statement]) -> list[str]:
    """For a list that is defined as a Multinomial's shares: the columns, which name its entries."""
    if statement.relation != "=" or not isinstance(statement.right, Vector) or statement.index or statement.link:
        return []
    labels = _classes_from_use(statement.name, statements)
    return labels if len(labels) == len(statement.right.items) else []


def _classes_from_use(name: str, statements: list[Statement]) -> list[str]:
    users = (s for s in statements if _calls(s, "multinomial") and Name(name) in children(s.right))
    return next((list(user.names) for user in users), [])


def _arguments(statement: Statement, *names: str) -> list[Node]:
    call = statement.right
    assert isinstance(call, Call)
    given = dict(zip(names, call.args)) | dict(call.keywords)
    if given.keys() != set(names) or len(call.args) + len(call.keywords) != len(names):
        raise InputError(f"{call.name} takes {', '.join(names)}.", "", call.where)
    return [given[name] for name in names]


def _fold(op: str, *nodes: Node) -> Node:
    return reduce(lambda left, right: Binary(op, left, right), nodes)


def _check_is_no_chain(statement: Statement, dataset: Dataset) -> None:
    if "first" in statement.index and "first" not in dataset:
        fix = "Write a chain for each name, and add correlated shocks: (e1, e2)[year] ~ MvNormal([0, 0], ...)."
        raise InputError("MvNormal cannot be a chain.", fix)


def _correlated(statement: Statement, matrices: dict[str, Statement], zeros: list[Name]) -> list[Statement]:
    """Each effect is Normal given those before it, through the Cholesky factor L of the correlations.

    LKJ(eta) is independent Beta priors on partial correlations (Lewandowski, Kurowicka and Joe 2009, the C-vine).
    """
    names, size = statement.names, len(statement.names)
    means, sds, corr = _arguments(statement, "mean", "sd", "corr")
    if not (isinstance(means, Vector) and isinstance(sds, Vector) and len(means.items) == len(sds.items) == size):
        fix = "Write it as (a, b)[group] ~ MvNormal([a0, b0], sd=[sa, sb], corr=R)."
        raise InputError("MvNormal needs a mean and an sd for each name on its left.", fix)
    if not 2 <= size <= MAX_CORRELATED:
        raise InputError(f"MvNormal takes 2 to {MAX_CORRELATED} names.", "For one, use Normal.")
    matrix = matrices.pop(corr.name, None) if isinstance(corr, Name) else None
    if not matrix and (size > 2 or isinstance(corr, Vector)):
        raise InputError("`corr` must name a matrix of its own with an LKJ prior.", "Add `R: LKJ(2)`.", corr.where)
    if isinstance(typed := corr.operand if isinstance(corr, Unary) else corr, Number) and typed.value >= 1:
        raise InputError("`corr` must lie between -1 and 1.", "To estimate it, give it an LKJ prior.", corr.where)
    stem, result = matrix.name if matrix else names[0], []

    def define(name: str, right: Node, relation: str = "=", part_of: str | None = stem) -> Name:
        result.append(Statement((name,), relation, right, part_of=part_of, where=(matrix or statement).where))
        return Name(name)

    if not matrix:
        define(f"{stem}@corr", corr)
    factor: list[list[Node]] = []
    scores: list[Node] = []
    # An effect whose sd a hypothesis pins to 0 is only its mean. It comes last, so that no other is built on it.
    effects = sorted(zip(names, means.items, sds.items), key=lambda effect: effect[2] in zeros)
    names = tuple(name for name, _, _ in effects)
    for i, (name, mean, sd) in enumerate(effects):
        row: list[Node] = []
        left: Node = Number(1)
        for j in range(i):
            partial = corr
            if matrix:
                shape = Binary("+", _arguments(matrix, "eta")[0], Number((size - 2 - j) / 2))
                share = define(f"{stem}@{names[j]},{name}", Call("Beta", (shape, shape), where=matrix.where), "~")
                partial = Binary("-", Binary("*", Number(2), share), Number(1))
            row.append(define(f"{stem}@L{i},{j}", Binary("*", partial, left)))
            left = Binary("*", left, Call("sqrt", (Binary("-", Number(1), Binary("^", partial, Number(2))),)))
        factor.append([*row, left])
        for j in range(i if matrix else 0):
            correlation = _fold("+", *(Binary("*", a, b) for a, b in zip(row, factor[j])))
            define(f"{stem}[{names[j]},{name}]", correlation, part_of=None)
        if sd in zeros:
            result.append(replace(statement, names=(name,), relation="=", right=mean))
            continue
        if i:
            define(f"{name}@sd", sd)
        centre = _fold("+", mean, *(_fold("*", sd, weight, score) for weight, score in zip(row, scores)))
        width = Binary("*", sd, left) if i else sd
        law = Call("Normal", (), (("mean", centre), ("sd", width)), where=statement.right.where)
        result.append(replace(statement, names=(name,), right=law))
        own = Index(name, tuple(map(Key, statement.index))) if statement.index else Name(name)
        scores.append(define(f"{name}@score", Binary("/", Binary("-", own, centre), width)))
    return result


def _shares(statement: Statement, statements: list[Statement], dataset: Dataset) -> list[Statement]:
    """Stick breaking: each share takes a Beta part of what the earlier ones left."""
    name, (concentration,) = statement.name, _arguments(statement, "concentration")
    if statement.index or statement.link or name in dataset:
        fix = "It takes no index and no link, and is no outcome's law."
        raise InputError("Dirichlet is a prior for one set of shares.", fix)
    labels = _labels_from_use(name, statements, dataset)
    constants = {s.name: s.right for s in statements if s.relation == "="}
    concentration = (
        constants.get(concentration.name, concentration) if isinstance(concentration, Name) else concentration
    )
    alphas = concentration.items if isinstance(concentration, Vector) else (concentration,) * len(labels)
    if not 2 <= len(alphas) <= MAX_SHARES:
        raise InputError(f"Dirichlet needs 2 to {MAX_SHARES} shares.", "List them, as in Dirichlet([1, 1, 1]).")
    labels = _labels_for(len(alphas), labels)
    parts: list[Statement] = []
    shares: list[Node] = []
    left: Node = Number(1)
    for k in range(len(labels) - 1):
        part = Name(f"{name}@{k + 1}")
        law = Call("Beta", (alphas[k], _fold("+", *alphas[k + 1 :])), where=statement.right.where)
        parts.append(Statement((part.name,), "~", law, part_of=name, where=statement.where))
        shares.append(Binary("*", left, part))
        left = Binary("*", left, Binary("-", Number(1), part))
    return [*parts, *_named_shares(statement, labels, [*shares, left])]


def _named_shares(statement: Statement, labels: list[str], shares: list[Node]) -> list[Statement]:
    names = [f"{statement.name}[{label}]" for label in labels]
    rights = [*shares, Vector(tuple(map(Name, names)))]
    return [
        Statement((name,), "=", right, where=statement.where) for name, right in zip([*names, statement.name], rights)
    ]


def _fixed_shares(statement: Statement, statements: list[Statement], dataset: Dataset) -> list[Statement]:
    """A list that an override gives in place of a Dirichlet prior."""
    shares, labels = list(children(statement.right)), _labels_from_use(statement.name, statements, dataset)
    numbers = [share.value for share in shares if isinstance(share, Number)]
    if len(numbers) == len(shares) and abs(sum(numbers) - 1) > rounding_of_shares(len(shares)):
        what = f"the shares of `{statement.name}` add up to {sum(numbers):g}, not 1."
        raise InputError(what, "For a ratio such as 1 : 2 : 1, write [1/4, 2/4, 1/4].")
    return _named_shares(statement, _labels_for(len(shares), labels), shares)


def _labels_for(count: int, labels: list[str]) -> list[str]:
    return labels if len(labels) == count else [str(k + 1) for k in range(count)]


def _labels_from_use(name: str, statements: list[Statement], dataset: Dataset) -> list[str]:
    if classes := _classes_from_use(name, statements):
        return classes
    for statement in statements:
        for call in walk(statement):
            arguments = [*call.args, *dict(call.keywords).values()] if isinstance(call, Call) else []
            if Name(name) in arguments:
                if lists := [argument for argument in arguments if isinstance(argument, Vector)]:
                    return [str(k + 1) for k in range(len(lists[0].items))]
                if _calls(statement, "categorical") and statement.name in dataset:
                    return classes_of(dataset[statement.name]).labels
    return []
