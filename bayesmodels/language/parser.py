"""A recursive-descent parser for statements and expressions. Text is never evaluated."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate

from bayesmodels.errors import InputError, Source, Where
from bayesmodels.language import syntax
from bayesmodels.language.habits import SIGN_ADVICE, formula_advice
from bayesmodels.language.syntax import COMPARISON, PRECEDENCE, Node, Statement
from bayesmodels.language.tokens import Token, tokenize

MAX_NESTING = 50
MAX_TOKENS = 5000
MAX_TERMS = 150


def parse_expression(source: Source) -> Node:
    parser = _Parser(source)
    return parser.finished(parser.bounded_expression())


def parse_statement(source: Source) -> list[Statement]:
    """One statement for each name on the left, as in `a, b ~ Normal(0, 1)`."""
    parser = _Parser(source)
    targets = parser.targets()
    relation = parser.relation()
    if relation == "~" and (advice := formula_advice(targets[0].name, source.text[parser.token.start :])):
        what = "this is a formula in the style of lme4 or brms; here each coefficient is written out."
        raise InputError(what, advice, source.locate(parser.token.start))
    right, condition = parser.right_side()
    return [replace(target, relation=relation, right=right, condition=condition) for target in targets]


def parse_entry(key: Source, value: Source) -> list[Statement]:
    """An entry `key: value` of `priors` or of an override."""
    parser = _Parser(key)
    targets = parser.finished(parser.targets())
    right, condition = _Parser(value).right_side()
    return [replace(target, right=right, condition=condition) for target in targets]


def split_statements(lines: list[Source]) -> Iterator[Source]:
    """Joins a line to the one before it when a bracket is open or an operator stands between them."""
    start, depth, hanging = None, 0, False
    for number, line in enumerate(lines):
        signs = [token.text if token.kind == "sign" or _is_if(token) else "" for token in tokenize(line.text)[:-1]]
        if not signs:
            continue
        depths = list(accumulate((sign in ("(", "[")) - (sign in (")", "]")) for sign in signs))
        is_statement = "~" in signs or (depth <= 0 and ("=", 0) in zip(signs, depths) and signs[0] not in PRECEDENCE)
        continues = not is_statement and (depth > 0 or hanging or signs[0] in (*PRECEDENCE, "if"))
        if start is None or not continues:
            if start is not None:
                yield _joined(lines[start:number])
            start, depth = number, 0
        depth += depths[-1]
        hanging = signs[-1] in (*PRECEDENCE, "=", "~", ",", "if")
    if start is not None:
        yield _joined(lines[start:])


def _is_if(token: Token) -> bool:
    return token.kind == "name" and token.text == "if"


def _joined(lines: list[Source]) -> Source:
    return Source("\n".join(line.text for line in lines), lines[0].where)


class _Parser:
    def __init__(self, source: Source) -> None:
        self.source, self.tokens, self.position, self.depth = source, tokenize(source.text), 0, 0
        if len(self.tokens) > MAX_TOKENS:
            raise self.error(f"this is longer than the limit of {MAX_TOKENS:,} symbols.", "Split it into definitions.")

    @property
    def token(self) -> Token:
        return self.tokens[self.position]

    def advance(self) -> Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def sees(self, sign: str, ahead: int = 0) -> bool:
        token = self.tokens[min(self.position + ahead, len(self.tokens) - 1)]
        return token.kind == "sign" and token.text == sign

    def accept(self, sign: str) -> bool:
        return self.sees(sign) and bool(self.advance())

    def since(self, first: Token) -> Where:
        return self.source.locate(first.start, self.tokens[self.position - 1].end)

    def error(self, what: str, fix: str = "") -> InputError:
        return InputError(what, fix, self.source.locate(self.token.start, self.token.end))

    def unexpected(self, wanted: str) -> InputError:
        token, before = self.token, self.tokens[max(self.position - 1, 0)]
        written, left = self.source.text[token.start : token.end], self.source.text[before.start : before.end]
        if token.kind == "end":
            return self.error(
                f"the line ends where {wanted} should come.", "Finish it, and check that its brackets close."
            )
        if written in ("if", "else"):
            return self.error(f"`{written}` cannot stand here.", "To choose between values, write where(test, a, b).")
        if left == ")" and written in ("T", "I"):
            return self.error(f"`{written}` is how JAGS and Stan truncate.", "Write Normal(0, 1, lower=0).")
        if self.position and (before.kind in ("name", "number") or left == ")") and wanted != "`~` or `=`":
            if token.kind in ("name", "number") or written == "(":
                return self.error(
                    f"`{left} {written}` has no operator between its parts.",
                    f"To multiply, write `{left} * {written}`. A column name with spaces goes in backticks.\n"
                    "Each statement needs its own line, under `model: |`.",
                )
            if written == "=":
                return self.error("a single `=` defines a name.", "To compare, write `==`.")
        return self.error(f"expected {wanted}, not `{written}`.", SIGN_ADVICE.get(written, ""))

    def expect(self, sign: str) -> None:
        if not self.accept(sign):
            raise self.unexpected(f"`{sign}`")

    def finished[T](self, result: T) -> T:
        if self.accept(";") and self.token.kind == "name":
            raise self.error("a second statement starts here.", "Give each statement its own line.")
        if self.token.kind != "end":
            raise self.unexpected("the end of the line")
        return result

    def right_side(self) -> tuple[Node, Node | None]:
        """The rest of a statement, and its condition if it has one."""
        right, condition = self.bounded_expression(), None
        if _is_if(self.token):
            self.advance()
            condition = self.bounded_expression()
        return self.finished((right, condition))

    def bounded_expression(self) -> Node:
        """An expression of a size that the recursion of later steps can bear."""
        first, root = self.token, self.expression()
        layer, count = [root], 0
        for _ in range(MAX_TERMS + 1):
            layer = [child for node in layer for child in syntax.children(node)]
            if not layer:
                return root
            if (count := count + len(layer)) > 2 * MAX_TOKENS:
                break
        fix = 'Use dot(b, "x*") for many predictors.'
        raise InputError(f"this has more than {MAX_TERMS} terms in a row.", fix, self.since(first))

    def listed[T](self, item: Callable[[], T], closing: str) -> list[T]:
        items = []
        while not self.accept(closing):
            items.append(item())
            if not self.accept(",") and not self.sees(closing):
                raise self.unexpected(f"`,` or `{closing}`")
        return items

    def name(self) -> str:
        if self.token.kind != "name":
            raise self.unexpected("a name")
        return self.advance().text

    def targets(self) -> list[Statement]:
        targets = [self.target()]
        while self.accept(","):
            targets.append(self.target())
        return targets

    def target(self) -> Statement:
        first, link = self.token, None
        if first.kind == "name" and first.text == "for":
            raise self.error("loops are not needed.", "A statement holds for every row: write `y ~ Normal(mu, sigma)`.")
        if first.kind == "name" and self.sees("|", ahead=1):
            fix = "Trials, bounds and censoring are arguments here, as in `k ~ Binomial(n, p)`."
            raise self.error("this is a formula in the style of brms.", fix)
        if first.kind == "name" and self.sees("(", ahead=1):
            link = self.advance().text
            self.advance()
        names = self.listed(self.name, ")") if not link and self.accept("(") else [self.name()]
        if not names:
            raise self.unexpected("a name")
        keys = self.keys() if self.sees("[") else ()
        if self.token.kind == "sign" and self.token.text in ("+", "-", "*", "/", "^"):
            fix = "An outcome may stand in log(), log10(), sqrt() or logit(). For any other change, add a column."
            raise self.error("the left side must be a name, with no arithmetic.", fix)
        if link:
            self.expect(")")
        index = tuple(key.text for key in keys)
        return Statement(tuple(names), "~", Node(), index, link, keys=keys, where=self.since(first))

    def relation(self) -> str:
        if self.sees("<") and self.sees("-", ahead=1):
            self.position += 2
            return "="
        if self.sees("~") or self.sees("="):
            return self.advance().text
        raise self.unexpected("`~` or `=`")

    def expression(self, floor: int = 0) -> Node:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"this is nested more than {MAX_NESTING} deep.", "Name a part of it on another line.")
        first, compared = self.token, None
        left = self.operand()
        while self.token.kind == "sign" and self.token.text != "not" and PRECEDENCE.get(self.token.text, 0) > floor:
            op = self.advance().text
            right = self.expression(PRECEDENCE["negative"] if op == "^" else PRECEDENCE[op])
            where = self.since(first)
            if PRECEDENCE[op] == COMPARISON and compared:  # 0 < b < 1
                left = syntax.Binary("and", left, syntax.Binary(op, compared, right, where=where), where=where)
            else:
                left = syntax.Binary(op, left, right, where=where)
            compared = right if PRECEDENCE[op] == COMPARISON else None
        self.depth -= 1
        return left

    def operand(self) -> Node:
        first = self.token
        if first.kind == "number":
            if math.isinf(float(first.text)):
                raise self.error("this number is too large.", "Numbers end at about 1e308. For no bound, write `inf`.")
            return syntax.Number(float(self.advance().text), first.text, where=self.since(first))
        if first.kind == "text":
            return syntax.Text(self.advance().text, where=self.since(first))
        if first.kind == "name":
            return self.named()
        if self.accept("+"):
            return self.expression(PRECEDENCE["negative"])
        if self.sees("-") or self.sees("not"):
            op = "not" if self.advance().text == "not" else "negative"
            return syntax.Unary(op, self.expression(PRECEDENCE[op]), where=self.since(first))
        if self.accept("["):
            return syntax.Vector(tuple(self.listed(self.expression, "]")), where=self.since(first))
        if self.accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        raise self.unexpected("a number or a name")

    def named(self) -> Node:
        first = self.advance()
        if self.sees("["):
            return syntax.Index(first.text, self.keys(), where=self.since(first))
        if not self.accept("("):
            return syntax.Name(first.text, where=self.since(first))
        arguments = self.listed(self.argument, ")")
        keywords = tuple((name, value) for name, value in arguments if name)
        args = tuple(value for name, value in arguments if not name)
        if any(name for name, _ in arguments[: len(args)]):
            raise InputError("an unnamed argument follows a named one.", "Name it too.", self.since(first))
        if len(dict(keywords)) < len(keywords):
            raise InputError("an argument is given twice.", "Remove one of them.", self.since(first))
        return syntax.Call(first.text, args, keywords, where=self.since(first))

    def argument(self) -> tuple[str, Node]:
        name = ""
        if self.token.kind == "name" and self.sees("=", ahead=1):
            name = self.advance().text
            self.advance()
        return name, self.expression()

    def keys(self) -> tuple[syntax.Key, ...]:
        self.expect("[")
        if self.sees("]"):
            raise self.unexpected("a column or a label")
        return tuple(self.listed(self.key, "]"))

    def key(self) -> syntax.Key:
        """Also kept as it was typed, since a label such as `30-44` or `coat=black` is no expression."""
        first, start, depth = self.token, self.position, 0
        expression = self.key_expression()
        while self.token.kind != "end" and (depth or not (self.sees(",") or self.sees("]"))):
            depth += self.sees("[") - self.sees("]")
            if expression:  # a label may leave a bracket open
                depth += self.sees("(") - self.sees(")")
            last = self.advance()
        if self.position == start:
            raise self.unexpected("a column or a label")
        text = first.text if last is first and first.kind != "sign" else self.source.text[first.start : last.end]
        is_quoted = last is first and first.kind == "text"
        return syntax.Key(text, is_quoted, None if is_quoted else expression, where=self.since(first))

    def key_expression(self) -> Node | None:
        """Looks ahead, and leaves the parser where it was."""
        position, depth = self.position, self.depth
        try:
            expression = self.expression()
            return expression if self.sees(",") or self.sees("]") else None
        except InputError:
            return None
        finally:
            self.position, self.depth = position, depth
