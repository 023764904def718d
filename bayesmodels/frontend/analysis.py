"""The Analysis: a config with its data, and the model and questions that they come to."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import field, replace
from functools import cached_property
from itertools import chain

from bayesmodels.catalog.functions import LINKS, OTHER_NAMES
from bayesmodels.config.schema import Config
from bayesmodels.data.dataset import Dataset, digest
from bayesmodels.data.tables import Table
from bayesmodels.data.types import Kind
from bayesmodels.errors import InputError, Problem, Problems, Source, Where, suggest
from bayesmodels.frontend.augment import augmented, check_detections
from bayesmodels.frontend.build import build_model, check_unused, resolved
from bayesmodels.frontend.chains import check_one_kind
from bayesmodels.frontend.checks import check_counted_once, check_model
from bayesmodels.frontend.declarations import Declarations, find_clocks, mentioned
from bayesmodels.frontend.dot import check_references
from bayesmodels.frontend.laws import with_named_arguments
from bayesmodels.frontend.new_groups import table_notes
from bayesmodels.frontend.priors import check_priors
from bayesmodels.frontend.questions import Questions
from bayesmodels.frontend.slips import check_values
from bayesmodels.language.parser import parse_expression
from bayesmodels.language.syntax import Call, Node, Statement, walk
from bayesmodels.language.text import to_text
from bayesmodels.model.clocks import check_counts_steps
from bayesmodels.model.columns import Columns
from bayesmodels.model.expr import Expr
from bayesmodels.model.model import Model
from bayesmodels.model.variables import Question
from bayesmodels.records import frozen
from bayesmodels.system.memory import reuse_freed_blocks

MAX_BY_LEVELS = 5000
LEVELS_TRIED = 20
PRESENTATION_KEYS = ("title", "description")


@frozen(eq=False, repr=False)
class Analysis:
    config: Config
    model: Model
    statements: list[Statement]
    """The model, priors and constants, to show: as written, with the catalog's names for all arguments."""
    questions: dict[str, Question]
    decisions: dict[str, Expr]
    strict: bool = True
    """False for a saved fit, which opens even if its config would now raise a doubt."""
    levels: dict[str, Dataset] = field(default_factory=dict)
    """With `by`: each level's data. The rest of the analysis is then that of one level."""
    level: tuple[str, str] | None = None
    """Of an analysis that `by` split off: the column, and its label."""
    obstacle: str = ""
    """Of a saved fit: why its model cannot be stated as it was fitted, if so. `model` then only names the draws."""

    @property
    def title(self) -> str:
        return self.config.title

    @property
    def dataset(self) -> Dataset:
        return self.model.columns.dataset

    @property
    def rows_used(self) -> int:
        return self.model.rows_used

    @property
    def notes(self) -> list[str]:
        asked = [part.expr for question in self.questions.values() for part in question.parts]
        exprs = [*self.model.definitions.values(), *asked, *self.decisions.values()]
        return [*self.model.notes, *self.dataset.notes(), *table_notes(exprs, self.model.plates.tables)]

    def require_model(self) -> None:
        if self.obstacle:
            what = f"this needs the fit's model, which is no longer read as it was fitted: {self.obstacle}"
            raise InputError(what, "Its draws and results are all there. For the rest, fit the config again.")

    def question(self, text: str) -> Question:
        return Questions(self.model).question(parse_expression(Source.typed(text, "the question")))

    def varied(self, overrides: list[Statement]) -> "Analysis":
        """The same analysis with some priors or constants replaced."""
        model = self.model
        varied = _analysis(self.config, model.columns, model.plates.tables, overrides, self.strict, original=model)
        _check_if_passed(check_values, varied.model, model)
        return varied

    def with_data(self, dataset: Dataset) -> "Analysis":
        return _analysis(
            self.config, *_columns(self.config, dataset, self._further, False), [], False, original=self.model
        )

    def for_level(self, label: str) -> "Analysis":
        document = {key: value for key, value in self.config.document.items() if key != "by"}
        config = replace(self.config, by=None, document=document, title=f"{self.title}: {label}")
        assert self.config.by
        return resolve(config, self.levels[label], self._further, self.strict, (self.config.by.text, label))

    def __repr__(self) -> str:
        return "\n".join([self.title, *(f"  {to_text(statement)}" for statement in self.statements)])

    @property
    def _further(self) -> dict[str, Table]:
        return {name: columns.dataset.tables[0] for name, columns in self.model.plates.tables.items()}

    @cached_property
    def tables(self) -> list[Table]:
        """The columns that the analysis reads, and no others."""
        return self.dataset.restricted_to(self.dataset.columns_read())

    @cached_property
    def further_tables(self) -> dict[str, Table]:
        """Those under `tables`, with the columns that the model or its questions read."""
        datasets = {name: columns.dataset for name, columns in self.model.plates.tables.items()}
        wanted = {name for table in self.tables for name in table.cells}
        wanted |= self.model.definitions.keys()  # so that a later question still finds a column that a constant hides
        kept = {name: (data.columns_read() | wanted) & set(data.names) for name, data in datasets.items()}
        # A table of which nothing is read keeps one column, or it would be saved without its rows.
        return {name: data.restricted_to(kept[name] or data.names[:1])[0] for name, data in datasets.items()}

    @property
    def wording(self) -> str:
        """A hash of what `hashes` leaves out of the config. A saved fit keeps it, for its maps and reports."""
        texts = [self.title, self.config.description, {name: self.config.label(name) for name in self.config.columns}]
        return hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest()

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Of all that decides the numbers: `config` leaves out titles, labels and units, and `data` unused columns."""
        left_out = (*PRESENTATION_KEYS, "data", "tables")
        document = {key: value for key, value in self.config.document.items() if key not in left_out}
        document["columns"] = {name: column.levels for name, column in self.config.columns.items() if column.levels}
        if codes := {name: c.missing for name, c in self.config.columns.items() if c.missing is not None}:
            document["missing codes"] = codes
        read = {name for table in self.tables for name in table.cells}
        tables = [table for own in self.levels.values() for table in own.tables] or self.tables
        data = [
            *self.levels,
            *(digest(table.cells[[name for name in table.cells if name in read]]) for table in tables),
            *(f"{name} {len(table.cells)} {digest(table.cells)}" for name, table in self.further_tables.items()),
        ]
        texts = {"config": json.dumps(dict(sorted(document.items()))), "data": " ".join(data)}
        return {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items()}


def resolve(
    config: Config,
    data: list[Table] | Dataset,
    further: Mapping[str, Table] | None = None,
    strict: bool = True,
    level: tuple[str, str] | None = None,
) -> Analysis:
    """Raises one error with every mistake that can be told from the others."""
    reuse_freed_blocks()  # all numerical work comes after this
    problems = Problems()
    problems.found += config.problems.found
    try:
        dataset = data if isinstance(data, Dataset) else Dataset(data, config.columns)
        columns, tables = _columns(config, dataset, further or {}, strict)
    except InputError as error:
        raise InputError([*problems.found, *error.at(Where(config.file)).problems]) from None
    if not config.readable:
        # Names may be declared on the broken lines, so only mistakes that do not hang on names are added.
        resolved(config, Declarations(config, dataset, columns.clocks, [], problems), columns, tables, strict)
        problems.raise_any()
    if config.by:
        return _resolved_by(config, dataset, further or {})
    analysis = replace(_analysis(config, columns, tables, None, strict, problems), level=level)
    for label, overrides in [*config.variants.items(), *config.hypotheses.items()] if strict else ():
        with problems.gathering(Where(f"{config.file}, under `{label}`")):
            _check_links_kept(config, overrides)
            resolved(config, Declarations(config, dataset, columns.clocks, overrides, problems), columns, tables, True)
    problems.raise_any()
    for table in tables.values():
        table.dataset.is_reopening = False
    if strict:
        check_counted_once(analysis.model)
        check_references(analysis.model)
        check_values(analysis.model)
    analysis.tables, analysis.further_tables  # noqa: B018  (fixed now, before a later question reads another column)
    return analysis


def _check_links_kept(config: Config, overrides: list[Statement]) -> None:
    """Beside `log(mu) = a + b * x`, the override `mu: a` would take a log for a mean."""
    unknowns = {name for own in [*config.model, *config.priors] if own.relation == "~" for name in own.names}
    linked = {own.name: own for own in config.model if own.link and own.relation == "="}
    for override in (own for own in overrides if own.name in linked and not own.link):
        original = linked[override.name]
        if unknowns & mentioned(original.right) & mentioned(override.right) and not _has_own_link(override.right):
            what = f"the model defines `{original.link}({original.name})`, and this would drop the link."
            raise InputError(what, f"Write `{original.link}({original.name}):` on the left.", override.where)


def _has_own_link(node: Node) -> bool:
    """As `exp(a) * x^b` has, and a distribution."""
    called = {OTHER_NAMES.get(part.name, part.name) for part in walk(node) if isinstance(part, Call)}
    return not called.isdisjoint(LINKS.values()) or (isinstance(node, Call) and node.name != "where")


def _columns(
    config: Config, dataset: Dataset, further: Mapping[str, Table], strict: bool
) -> tuple[Columns, dict[str, Columns]]:
    shared: dict[str, list[str]] = {}
    for index, sources in config.indices.items():
        for source in sources:
            if source.text not in dataset:
                fix = suggest(source.text, dataset.names, "columns")
                raise InputError(f"`indices` names `{source.text}`, which is not in the data.", fix, source.locate())
            if any(source.text in columns for columns in shared.values()):
                raise InputError(f"`{source.text}` stands twice under `indices`.", "List it once.", source.locate())
            shared.setdefault(index, []).append(source.text)
        if index in dataset and index not in shared[index]:
            shared[index].append(index)
    clocks = find_clocks(config, dataset)
    for clock in (dataset[name] for name in sorted(clocks)) if strict and not config.by else ():
        if clock.kind is Kind.NUMBER and not clock.type.levels:
            check_counts_steps(clock, clock.numbers)
    columns = Columns(augmented(config, dataset, clocks, strict), shared, clocks)
    return columns, {name: columns.alike(table, is_reopening=not strict) for name, table in further.items()}


def _resolved_by(config: Config, dataset: Dataset, further: Mapping[str, Table]) -> Analysis:
    """Checked on the first level that can be analysed, since one level's bad data must not stop the others."""
    assert config.by
    if (name := config.by.text) not in dataset.names:
        what, fix = f"`{name}` is not a column of the data.", suggest(name, dataset.names, "columns")
        raise InputError([*config.problems.found, Problem(what, fix, config.by.locate())])
    if unsplit := [label for label, table in further.items() if name in table.cells]:
        what = f"the table `{unsplit[0]}` has a column `{name}`, but `by` splits only the data."
        raise InputError(what, "Remove that column if every level is to run over the whole table.", config.by.locate())
    if (count := len(dataset[name].labels.names)) > MAX_BY_LEVELS:
        what = f"`{name}` has {count:,} levels, and `by` takes at most {MAX_BY_LEVELS:,}."
        raise InputError(what, f"Index by it, as in a[{name}].", config.by.locate())
    levels, errors = dataset.split(name), []
    for level in list(levels.values())[:LEVELS_TRIED]:
        try:
            return replace(resolve(replace(config, by=None), level, further), config=config, levels=levels)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _analysis(
    config: Config,
    columns: Columns,
    tables: Mapping[str, Columns],
    overrides: list[Statement] | None,
    strict: bool,
    problems: Problems | None = None,
    original: Model | None = None,
) -> Analysis:
    """Without `overrides` it is the model as written, in which whatever has no effect is a mistake.

    The `original` is the model that this one varies, or gives other data.
    """
    problems, is_as_written = problems or Problems(), overrides is None
    declarations = Declarations(config, columns.dataset, columns.clocks, overrides or [], problems)
    resolver = resolved(config, declarations, columns, tables, strict)
    if is_as_written and strict:
        _check_effects(config, declarations, tables)
    if not declarations.outcomes and columns.size:
        problems.raise_any()
    model = None
    with problems.gathering():
        if resolver.declared.keys() >= resolver.statements.keys():
            model = _checked(build_model(resolver, config.drop_missing), strict, original)
    if model is None:
        for changes in [*config.variants.values(), *config.hypotheses.values()] if is_as_written else ():
            Declarations(config, columns.dataset, columns.clocks, changes, problems)
        problems.raise_any()
    assert model
    asked, questions, decisions = Questions(model, strict and is_as_written), {}, {}
    # A saved fit keeps its answers even if they cannot be asked again.
    of_questions = problems if strict else Problems()
    answers: set[str] = set()
    for label, node in config.questions.items():
        with of_questions.gathering(node.where):
            questions[label] = asked.question(node)
            _check_names(questions[label], label, answers)
    for label, node in config.decisions.items():
        with of_questions.gathering(node.where):
            decisions[label] = asked.utility(node)
    problems.raise_any()
    shown = [replace(s, right=with_named_arguments(s.right)) if s.relation == "~" else s for s in declarations.written]
    return Analysis(config, model, shown, questions, decisions, strict)


def _checked(model: Model, strict: bool, original: Model | None) -> Model:
    """A saved fit is past these checks, however strict they grow. So is a variant of one that fails them."""
    if strict:
        _check_model(model)
        check_priors(model)
    elif original:
        _check_if_passed(_check_model, model, original)
    return model


def _check_model(model: Model) -> None:
    check_model(model)
    check_one_kind(model)
    check_detections(model)


def _check_if_passed(check: Callable[[Model], None], model: Model, original: Model) -> None:
    """Holds a variant to a check only if its original passes it."""
    try:
        check(model)
    except InputError:
        try:
            check(original)
        except InputError:
            return
        raise


def _check_names(question: Question, label: str, taken: set[str]) -> None:
    """Answers are kept by name, so one would take the place of another."""
    for name in question.names(label):
        if name in taken:
            fix = "Rename a question, or a level that holds a comma."
            raise InputError(f"two answers would both be called `{name}`.", fix, question.origin.where)
        taken.add(name)


def _check_effects(config: Config, declarations: Declarations, tables: Mapping[str, Columns]) -> None:
    dataset, problems, here = declarations.dataset, declarations.problems, Where(config.file)
    in_tables = {name for table in tables.values() for name in table.dataset.names}
    for name, settings in config.columns.items() if dataset.tables else ():
        is_described = name in declarations.statements and not settings.levels and settings.missing is None
        if name not in dataset and name not in in_tables and not is_described:
            fix = suggest(name, dataset.names, "columns")
            problems.add(f"`columns` names `{name}`, which is not in the data.", fix, here)
    if dataset.size and not declarations.outcomes:
        check_unused(declarations, [])
        if not problems.found:
            fix = "Add a line such as `y ~ Normal(mu, sigma)` under `model`, where `y` is a column."
            problems.add("no column of the data is an outcome.", fix, here)
    elif config.model:
        asked = [*config.questions.values(), *config.decisions.values()]
        check_unused(declarations, asked)
        declarations.check_overrides_matter([*chain(*config.variants.values(), *config.hypotheses.values())], asked)
    indices = {index for statement in declarations.written for index in statement.index}
    for index in config.indices.keys() - indices:
        fix = f"Declare an unknown over it, as in a[{index}] ~ Normal(0, 1), or remove it."
        problems.add(f"no statement uses the index `{index}`.", fix, config.indices[index][0].locate())
