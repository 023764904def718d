"""Resolves the names and calls in one expression."""

import math
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.catalog import FUNCTIONS, REDUCTIONS
from bayesmodels.catalog.domains import NUMBERS, REAL, Domain
from bayesmodels.catalog.functions import OTHER_NAMES
from bayesmodels.config.cells import find_label
from bayesmodels.config.tables import matching
from bayesmodels.errors import InputError, Problems, nearest, suggest
from bayesmodels.language import syntax
from bayesmodels.language.syntax import COMPARISON, PRECEDENCE, Call, Node
from bayesmodels.language.text import to_text
from bayesmodels.model import expr as e
from bayesmodels.model.expr import Apply, Column, Const, Expr, Items, Named, Param, Pick, unwrap
from bayesmodels.model.laws import find_family
from bayesmodels.model.parts import Outcome, Unknown
from bayesmodels.model.settings import at, label_text

if TYPE_CHECKING:
    from bayesmodels.model.resolve import Resolver

KNOWN_NUMBERS = {"inf": math.inf, "Inf": math.inf, "pi": math.pi, "π": math.pi}
SCALINGS = ("center", "standardize")
MAX_DOT_TERMS = 2000


def apply(function: str, *args: Expr, source: Node | None = None) -> Expr:
    """Folds constants, so that priors such as `Bernoulli(1/4)` have plain numbers as arguments."""
    values = [arg.value for arg in map(unwrap, args) if isinstance(arg, Const)]
    if len(values) < len(args):
        return Apply(function, args, source=source)
    with np.errstate(all="ignore"):
        return Const(float(FUNCTIONS[function].apply(*map(np.float64, values))), source=source)


class Expressions:
    def __init__(self, resolver: "Resolver", in_question: bool = False) -> None:
        self.resolver, self.in_question = resolver, in_question
        self.statements, self.dataset = resolver.names.statements, resolver.dataset
        self._observations: dict[Node, Expr] = {}  # one new observation, however often a question names it

    def argument(self, node: Node, domain: Domain) -> Expr:
        if isinstance(node, syntax.Name) and not self._is_known(node.name):
            raise self._unknown_name(node, domain)
        if domain is not NUMBERS:
            return self.number(node)
        value = unwrap(self.value(node))
        if isinstance(value, Param) and e.is_axis(value.key):
            return Items(tuple(Pick(value, (label,)) for label in self.resolver.parts.axes[value.key]), source=node)
        if not isinstance(value, Items) or not value.items:
            raise InputError(f"`{to_text(node)}` is not a list.", "Write one as [a, b, c].", node.where)
        return value

    def number(self, node: Node) -> Expr:
        if isinstance(unwrap(value := self.value(node)), Items):
            raise InputError(
                f"`{to_text(node)}` is a list, where a number is needed.", "Pick an entry, as in w[1].", node.where
            )
        return value

    def numbers(self, *nodes: Node) -> list[Expr]:
        problems, values = Problems(), []
        for node in nodes:
            with problems.gathering(node.where):
                values.append(self.number(node))
        if len(values) < len(nodes):
            raise InputError(problems.found)
        return values

    def value(self, node: Node) -> Expr:
        match node:
            case syntax.Number(value):
                return Const(value, source=node)
            case syntax.Name():
                return self._name(node)
            case syntax.Index():
                return self._index(node)
            case syntax.Vector(items):
                return Items(tuple(self.numbers(*items)), source=node)
            case syntax.Unary(op, operand):
                return apply(op, self.number(operand), source=node)
            case syntax.Binary(op, left, right):
                is_comparison = PRECEDENCE[op] == COMPARISON
                return (is_comparison and self._label_test(node)) or apply(op, *self.numbers(left, right), source=node)
            case syntax.Call():
                return self._call(node)
        fix = 'Text is compared with a column, as in (sex == "M"). An awkward column name goes in backticks.'
        raise InputError(f"the text {to_text(node)} is not a number.", fix, node.where)

    def _is_known(self, name: str) -> bool:
        return name in self.statements or name in self.dataset or name in KNOWN_NUMBERS

    def _unknown_name(self, node: syntax.Name | syntax.Index, domain: Domain = REAL) -> InputError:
        match = nearest(node.name, [*self.statements, *self.dataset.names])
        hint = f"Did you mean `{match}`?\n" if match else ""
        if self.in_question:
            return InputError(f"`{node.name}` is not in the model or the data.", hint, node.where)
        prior = "Beta(1, 1)" if domain.upper == 1 else "HalfNormal(10)" if domain.lower == 0 else "Normal(0, 10)"
        prior = "Poisson(10)" if domain.whole else prior
        hint += f"If it is a parameter, add a prior on the scale of your data, such as `{to_text(node)}: {prior}`."
        return InputError(f"`{node.name}` is not a column, and has no prior or definition.", hint, node.where)

    def _name(self, node: syntax.Name) -> Expr:
        name = node.name
        if name in self.statements and name not in self.resolver.names.outcomes:
            found = self.resolver.lookup(name)
            assert not isinstance(found, Outcome)
            return self._declared(found, node, bare=True)
        if name in self.dataset:
            return Column(self.dataset[name].name, source=node)
        if name in KNOWN_NUMBERS:
            return Const(KNOWN_NUMBERS[name], source=node)
        raise self._unknown_name(node)

    def _declared(self, found: Unknown | Named, node: Node, bare: bool) -> Expr:
        if isinstance(found, Named):
            return found if bare else Named(found.name, found.body, (), source=node)
        if found.has_collapsed:
            return found.law.arguments["mean"]
        return Param(found.name, found.key, bare, source=node)

    def _index(self, node: syntax.Index) -> Expr:
        name, texts = node.name, tuple(key.text for key in node.keys)
        for entry in (f"{name}[{','.join(order)}]" for order in (texts, texts[::-1])):
            if entry in self.statements:
                return self._name(syntax.Name(entry, where=node.where))
        if pinned := self.resolver.names.pins.get((name, ",".join(texts))):
            return self.number(pinned)
        if name in self.resolver.names.outcomes or (name in self.dataset and name not in self.statements):
            if all(text in self.dataset for text in texts):
                return Column(name, source=node)
            raise InputError(f"the column `{name}` takes no index.", "A statement holds for every row.", node.where)
        if name not in self.statements:
            raise self._unknown_name(node)
        found = self.resolver.lookup(name)
        assert not isinstance(found, Outcome)
        if isinstance(found, Named) and isinstance(items := unwrap(found), Items):
            return self._entry(items, node)
        key = found.key or ()
        if key and len(texts) != len(key):
            raise InputError(f"`{name}` is declared over {', '.join(key)}.", "Give one index for each.", node.where)
        own = [not written.quoted and written.text == column for written, column in zip(node.keys, key)]
        whole = self._declared(found, node, bare=not (key and all(own)))
        if (key and all(own)) or isinstance(unwrap(whole), Const):
            return whole
        if isinstance(found, Unknown) and not key:
            fix = f"For one per level, declare it as `{to_text(node)}`, in its prior too."
            raise InputError(f"`{name}` is a single number, so it takes no index.", fix, node.where)
        if any(own) or (syntax.Key("new") in node.keys and key and not e.is_axis(key)):
            labels = {column: written for written, column, is_own in zip(node.keys, key, own) if not is_own}
            return at(self, whole, labels, node)
        return Pick(whole, texts, source=node)

    def _entry(self, items: Items, node: syntax.Index) -> Expr:
        """`w[2]`, or `mu[c]` for a discrete unknown `c` that counts from 1."""
        text, size = node.keys[0].text, len(items.items)
        if len(node.keys) == 1 and text.isdecimal() and 1 <= float(text) <= size:
            return items.items[int(text) - 1]
        if len(node.keys) > 1 or not self._is_known(chooser := text.split("[")[0]):
            raise InputError(f"`{node.name}` has the entries 1 to {size}.", "", node.where)
        position = self.number(syntax.Name(chooser, where=node.where))
        result: Expr = Const(math.nan)
        for number, item in reversed(list(enumerate(items.items, start=1))):
            result = Apply("where", (Apply("==", (position, Const(number))), item, result), source=node)
        return result

    def _label_test(self, node: syntax.Binary) -> Expr | None:
        """`sex == "M"`, or a new observation of words against one of its classes."""
        for subject, other in ((node.left, node.right), (node.right, node.left)):
            name = subject.name if isinstance(subject, syntax.Name | Call) else ""
            if name not in self.dataset or (name in self.statements and name not in self.resolver.names.outcomes):
                continue
            cells = self.dataset[name].cells
            is_word = isinstance(other, syntax.Name) and not self._is_known(other.name) and cells.is_words
            is_level = len(cells.levels) == 2 and find_label(label_text(other) or "", cells.levels)
            if not (isinstance(other, syntax.Text) or is_word or is_level):
                continue
            text, labels = label_text(other) or "", cells.labels.names
            if (label := find_label(text, labels)) is None:
                raise InputError(f"`{name}` is never `{text}`.", suggest(text, labels, "values"), other.where)
            if node.op not in ("==", "!=") and not cells.levels:
                raise InputError(
                    f"the labels of `{name}` have no order.", "List its `levels` under `columns`.", node.where
                )
            tested: list[Expr] = [Column(name, "label", source=subject), Const(labels.index(label))]
            if isinstance(subject, Call):
                tested[0] = self.number(subject)
                number = cells.numbers[cells.labels.codes == labels.index(label)][:1] if not self._classes(name) else []
                tested[1] = Const(number[0] if len(number) else labels.index(label) + bool(self._classes(name)))
            return Apply(node.op, tuple(tested if subject is node.left else tested[::-1]), source=node)
        return None

    def _classes(self, name: str) -> list[str]:
        return getattr(self.resolver.lookup(name), "classes", [])

    def is_callable(self, name: str) -> bool:
        return name in self.statements or OTHER_NAMES.get(name, name) in FUNCTIONS

    def _call(self, call: Call) -> Expr:
        name = OTHER_NAMES.get(call.name, call.name)
        if call.name in self.statements and not call.args:
            return self._with_settings(call)
        if name == "dot" and not call.keywords:
            return self._dot(call)
        if name not in (*FUNCTIONS, *REDUCTIONS, *SCALINGS):
            raise InputError(f"`{call.name}` is not a function.", self._call_advice(call), call.where)
        is_reduction = name in REDUCTIONS and (len(call.args) == 1 or name not in FUNCTIONS)
        arity = FUNCTIONS[name].arity if name in FUNCTIONS and not is_reduction else 1
        if call.keywords or len(call.args) != arity:
            raise InputError(f"`{call.name}` takes {arity} unnamed argument{'s' * (arity > 1)}.", "", call.where)
        if is_reduction:
            return self._reduction(name, call)
        args = self.numbers(*call.args)
        if name not in SCALINGS:
            return apply(name, *args, source=call)
        if not (args[0].is_data and args[0].uses):
            raise InputError(f"`{call.name}` takes a column, with no unknown in it.", "", call.where)
        return e.Scaled(args[0], name == "standardize", source=call)

    def _call_advice(self, call: Call) -> str:
        if call.name in ("P", "Pr"):
            return "P(condition) must be a whole question. Inside an expression, the condition alone gives 0 or 1."
        if call.name in self.statements:
            return f"To set a column write {call.name}(age=3); to multiply write {call.name} * (...)."
        if find_family(call.name):
            return "A distribution stands after `~`. Give the quantity a name and a prior of its own."
        return suggest(
            call.name, [*(f for f in FUNCTIONS if f.isidentifier()), *REDUCTIONS, *SCALINGS, "dot"], "functions"
        )

    def _reduction(self, name: str, call: Call) -> Expr:
        body = self.value(call.args[0])
        if isinstance(items := unwrap(body), Items):
            if name == "sd" or not items.items:
                raise InputError(f"`{name}` cannot reduce this list.", "", call.where)
            folded = reduce(lambda a, b: apply(name if name in FUNCTIONS else "+", a, b), items.items)
            return apply("/", folded, Const(len(items.items)), source=call) if name == "mean" else folded
        if name == "sum" and isinstance(body, Param) and body.key and not body.bare:
            if not self.dataset.key_of(body.key) and len(set(self.dataset.codes(body.key))) < self.dataset.size:
                what = f"`{body.text}` is each row's own level, so this would count a level once for each of its rows."
                raise InputError(what, f"To count each level once, write sum({body.name}).", call.where)
        return e.Reduce(name, body, source=call)

    def _with_settings(self, call: Call) -> Expr:
        if call not in self._observations:
            found = self.resolver.lookup(call.name)
            if isinstance(found, Outcome) and not self.in_question:
                raise InputError("a new observation can be used only in a question or a decision.", "", call.where)
            if isinstance(found, Outcome):
                body: Expr = e.Replicate(found.name, found.law.uncensored, found.key, source=call)
            else:
                body = self._declared(found, call, bare=True)
            self._observations[call] = at(self, body, dict(call.keywords), call) if call.keywords else body
        return self._observations[call]

    def dot_terms(self, call: Call) -> dict[str, Expr]:
        """Each coefficient's label, with the data that it multiplies."""
        terms: dict[str, Expr] = {}
        for node in call.args[1:]:
            for label, term in self._terms_of(node):
                if label in terms or not term.is_data:
                    raise InputError(f"`{label}` is repeated in dot(), or is not data.", "", node.where)
                terms[label] = term
        if not 0 < len(terms) <= MAX_DOT_TERMS:
            fix = "Write dot(b, x1, x2). For a column with many labels, index by it instead."
            raise InputError(f"dot() has {len(terms):,} terms, and takes 1 to {MAX_DOT_TERMS:,}.", fix, call.where)
        return terms

    def _terms_of(self, node: Node) -> list[tuple[str, Expr]]:
        if isinstance(node, syntax.Text):
            columns = [name for name in matching(node.value, self.dataset.names) if name not in self.statements]
            if not columns:
                raise InputError(
                    f"no column fits {to_text(node)}.", suggest("", self.dataset.names, "columns"), node.where
                )
            return [term for name in columns for term in self._terms_of(syntax.Name(name, where=node.where))]
        term = self.number(node)
        if isinstance(term, Column) and self.dataset[term.name].cells.is_words:
            position, labels = Column(term.name, "label", source=node), self.dataset[term.name].labels.names
            shown = list(enumerate(labels))[1 : MAX_DOT_TERMS + 2]
            return [(f"{term.name}={label}", Apply("==", (position, Const(k)), source=node)) for k, label in shown]
        return [(node.name if isinstance(node, syntax.Name) else to_text(node), term)]

    def _dot(self, call: Call) -> Expr:
        first = call.args[0] if call.args else None
        if not isinstance(first, syntax.Name):
            raise InputError("dot() starts with the name of its coefficients.", "Write dot(b, x1, x2).", call.where)
        weights, terms = self.value(first), self.dot_terms(call)
        if not isinstance(weights, Param):
            if first.name not in self.statements or not isinstance(unwrap(weights), Const):
                raise InputError(f"`{first.name}` needs a prior, to be the coefficients of dot().", "", first.where)
            return apply("*", weights, reduce(lambda a, b: apply("+", a, b), terms.values()), source=call)
        pins = {label: pin for (name, label), pin in self.resolver.names.pins.items() if name == first.name}
        pinned = [apply("*", self.number(pin), terms.pop(label)) for label, pin in pins.items()]
        if list(terms) != self.resolver.parts.axes.get(weights.key):
            raise InputError(
                f"`{first.name}` is used with other columns elsewhere.", "Use a new name here.", call.where
            )
        free = [e.Dot(first.name, tuple(terms.values()), source=call)] if terms else []
        return reduce(lambda a, b: apply("+", a, b, source=call), [*free, *pinned])
