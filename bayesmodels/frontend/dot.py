"""Resolves `dot(b, x1, x2, ...)`, and checks its reference levels."""

import numpy as np

from bayesmodels.data.dataset import Dataset
from bayesmodels.data.tables import matching
from bayesmodels.errors import InputError, suggest
from bayesmodels.frontend.scope import Scope, origin_of
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Call, Node
from bayesmodels.language.text import to_text
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Const, Dot, Expr, Items, Ref, Type, apply, columns_in, combined, unwrap, walk
from bayesmodels.model.model import Model

MAX_DOT_TERMS = 2000


def dot(scope: Scope, call: Call) -> Expr:
    first, names = call.args[0] if call.args else None, scope.names
    if not isinstance(first, syntax.Name) or call.keywords:
        raise InputError("dot() starts with the name of its coefficients.", "Write dot(b, x1, x2).", call.where)
    weights, terms = scope.value(first), dot_terms(scope, call)
    if not isinstance(weights, Ref):
        return _with_fixed_weights(scope, first, weights, terms, call)
    pins = {label: pin for label in terms if names.declares(pin := f"{first.name}[{label}]")}
    pinned = [apply("*", names.reference(pin), terms.pop(label)) for label, pin in pins.items()]
    if list(terms) != names.entries.get(first.name):
        fix = "Use a new name here, or name the sum once, as in `eta = dot(b, x1, x2)`."
        raise InputError(f"`{first.name}` is used with other columns elsewhere.", fix, call.where)
    free = [Dot(tuple(terms.values()), first.name, origin=origin_of(call))] if terms else []
    return combined("+", [*free, *pinned], origin_of(call))


def _with_fixed_weights(scope: Scope, name: syntax.Name, weights: Expr, terms: dict[str, Expr], call: Call) -> Expr:
    """As when a hypothesis gives the coefficients one number, or a list."""
    listed = unwrap(weights)
    if not scope.names.declares(name.name) or (weights.constant is None and not isinstance(listed, Items)):
        what = f"`{name.name}` needs a prior, to be the coefficients of dot()."
        raise InputError(what, "Write dot(b, x1, x2), with one prior for `b`.", name.where)
    scope.names.entries.setdefault(name.name, list(terms))
    if not isinstance(listed, Items):
        return apply("*", weights, combined("+", list(terms.values())), origin=origin_of(call))
    if len(listed.args) != len(terms):
        what = f"`{name.name}` has {len(listed.args)} entries, and dot() has {len(terms)} terms."
        raise InputError(
            what, "Give one number for each. For several variants, write a list of such lists.", call.where
        )
    return combined("+", [apply("*", *pair) for pair in zip(listed.args, terms.values())], origin_of(call))


def dot_terms(scope: Scope, call: Call) -> dict[str, Expr]:
    """Each coefficient's label, with the data that it multiplies."""
    terms: dict[str, Expr] = {}
    for node in call.args[1:]:
        for label, term in _terms_of(scope, node):
            if label in terms or not term.is_data:
                fix = "List each column once, and add terms with unknowns outside it."
                raise InputError(f"`{label}` is repeated in dot(), or is not data.", fix, node.where)
            terms[label] = term
    if not 0 < len(terms) <= MAX_DOT_TERMS:
        fix = "Write dot(b, x1, x2). For a column with many labels, index by it instead."
        raise InputError(f"dot() takes 1 to {MAX_DOT_TERMS:,} terms.", fix, call.where)
    return terms


def _terms_of(scope: Scope, node: Node) -> list[tuple[str, Expr]]:
    columns = scope.names.columns
    if isinstance(node, syntax.Text):
        found = [name for name in matching(node.value, columns.dataset.names) if not scope.names.declares(name)]
        if not found:
            fix = suggest("", columns.dataset.names, "columns")
            raise InputError(f"no column fits {to_text(node)}.", fix, node.where)
        return [term for name in found for term in _terms_of(scope, syntax.Name(name, where=node.where))]
    term, title = scope.value(node), node.name if isinstance(node, syntax.Name) else to_text(node)
    if term.type is not Type.LABEL:
        return [(title, scope.as_number(term, origin_of(node)))]
    name, labels = term.like, columns.labels(term.like)
    positions = np.arange(len(labels))
    if columns.index_of(name) != name:  # of a shared index, only the levels that this column has
        positions = positions[np.isin(positions, columns.values(Use(name, As.LEVEL)))]
    return [
        (f"{title}={labels[position]}", apply("==", term, Const(position), origin=origin_of(node)))
        for position in positions[1 : MAX_DOT_TERMS + 2].tolist()
    ]


def check_references(model: Model) -> None:
    """A reference level that only blank or dropped rows have would leave every contrast to the priors."""
    for node in (node for node in walk(*(factor.law for factor in model.factors)) if isinstance(node, Dot)):
        entries, dataset = set(model.plate_of(node.name).labels), model.columns.dataset
        outcomes = [name for name, own in model.outcomes.items() if node.name in model.ancestors(own.law.unknowns)]
        for column in sorted(columns_in(node) & {entry.rpartition("=")[0] for entry in entries}):
            if not outcomes or dataset[column].type.levels:  # a listed order is the user's own choice
                continue
            codes = np.concatenate([model.plate_of(name).values(Use(column, As.LEVEL)) for name in outcomes])
            fitted = np.array(model.columns.labels(column))[np.unique(codes[codes >= 0]).astype(int)]
            reference = _reference_of_all(dataset, column)
            if (
                entries.issuperset(f"{column}={label}" for label in fitted)
                or reference not in dataset[column].labels.names
            ):
                what = f"`{reference}` is the reference level of `{column}`, but has no fitted row."
                fix = f"Remove its rows, or list the `levels` of {column} under `columns` with another one first."
                raise node.error(what, fix)


def _reference_of_all(dataset: Dataset, column: str) -> str:
    """Under `by`, a coefficient must mean the same in all levels, unless no other level has these labels."""
    own, whole = dataset[column].labels, dataset.in_all_levels(column).labels
    rows_in_all = np.isin(whole.codes, np.flatnonzero(np.isin(whole.names, own.names))).sum()
    return (whole if rows_in_all > np.sum(own.codes >= 0) else own).names[0]
