"""The names of the models, learning rules, data sets, evaluators and exhibits.

An entry names its code as text, so listing and planning import no Numba, and a job's key hashes
only the modules that the job uses.
"""

import os
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module, metadata
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, ClassVar, Literal, TypeVar

from boltzdyn.errors import InputError, PluginWarning, unknown
from boltzdyn.options import Options

# Each has a list ENTRIES, which is registered as any other package's would be.
BUILT_IN = (
    "boltzdyn.models.transition.entries",
    "boltzdyn.models.static.entries",
    "boltzdyn.models.sequence.entries",
    "boltzdyn.models.hopfield.entries",
    "boltzdyn.models.diffusion.entries",
    "boltzdyn.models.state_rbm.entries",
    "boltzdyn.data.public.entries",
    "boltzdyn.evaluation.entries",
    "boltzdyn.figures.entries",
)
PLUGIN_GROUP, PLUGIN_VARIABLE = "boltzdyn.plugins", "BOLTZDYN_PLUGINS"
Form = Literal["recordings", "static", "memories"]
CLOSED_FORM = "a closed form"  # what a model offers if it needs no training loop
MOTION_CALLS = (
    *("predict", "simulate", "track", "infer_actions", "log_likelihood", "transform", "denoise"),
)
SEARCH = "fit"  # a study may name it in place of a model


@dataclass(frozen=True)
class Entry:
    """`code` is `module:name`. A class or function may be given instead, and is then named so."""

    noun: ClassVar[str] = "entry"  # as messages call its kind
    name: str
    code: Any

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*", str(self.name)):  # names go into file names and cells
            raise InputError(f"Rename the {self.noun} {self.name!r}: use letters, digits and '-'.")
        if callable(given := self.code):
            object.__setattr__(self, "code", f"{given.__module__}:{given.__qualname__}")
            object.__setattr__(self, "_given", given)  # which may have no name to import it by
        if not re.fullmatch(r"[\w.]+:[\w.<>]+", str(self.code)):
            raise InputError(
                f"The code of {self.name!r} must be like 'module:name', not {given!r}."
            )

    @property
    def module(self) -> str:
        return str(self.code).partition(":")[0]

    @property
    def attribute(self) -> str:
        return str(self.code).partition(":")[2]

    @property
    def identity(self) -> tuple[str, ...]:
        """What no two entries of a kind may share."""
        return (self.name,)

    def modules(self) -> list[str]:
        """Those that a job must import for it, in a process of its own."""
        if "<" in self.code:
            raise InputError(
                f"A study cannot import the {self.noun} {self.name!r}, which is {self.code}. "
                "Define it by name, at the top level of a module."
            )
        options = getattr(self, "options", None)
        own = isinstance(options, type) and not options.__module__.startswith("boltzdyn.")
        return [self.module, *([options.__module__] if own else [])]

    def implementation(self) -> Any:
        try:
            return getattr(self, "_given", None) or resolve_name(self.code)
        except (ImportError, AttributeError) as error:
            raise InputError(f"The {self.noun} {self.name!r} cannot be loaded: {error}.") from error


@dataclass(frozen=True)
class RuleEntry(Entry):
    """A learning rule. One such as CD has an entry for each thing that it can need of a model.

    Attributes:
        name: what users call it.
        code: a subclass of `Rule`, or its place as `module:name`.
        options: the class of its options.
        needs: what a model must have among its `offers`.
    """

    noun = "rule"
    options: type[Options]
    needs: str

    @property
    def identity(self) -> tuple[str, ...]:
        return self.name, self.needs


@dataclass(frozen=True)
class Profile:
    """A model's row in the review's Table 1, and its place in the family tree."""

    title: str
    year: int
    visible: str
    hidden: str
    kind: str  # generative, conditional, discriminative or hybrid
    parents: tuple[str, ...] = ()


@dataclass(frozen=True)
class ModelEntry(Entry):
    """What a model declares. `boltzdyn.testing` checks that it does so.

    Attributes:
        name: what users call it.
        code: a subclass of `Model`, or its place as `module:name`.
        options: the class of its options.
        family: its group in listings.
        form: whether it learns from recordings of motion, from independent cases, or stores
            memories.
        offers: what it provides to rules. A rule whose `needs` is among these can train it.
        default_rule: the rule of a `fit` that names none.
        can: the calls that it answers.
        profile: its row in the table of models and its place in their family tree, if any.
        rule_defaults: its own defaults, for those of its rules that have these options.
        gaps: whether `predict` goes on across missing states. Otherwise it is NaN there.
        uneven_times: whether rows may be unevenly spaced.
        actions, labels: whether it learns from those.
    """

    noun = "model"
    options: type[Options]
    family: str
    form: Form
    offers: tuple[str, ...]
    default_rule: str
    can: tuple[str, ...]
    profile: Profile | None = None
    rule_defaults: Mapping[str, Any] = field(default_factory=dict)
    gaps: bool = False
    uneven_times: bool = False
    actions: bool = False
    labels: bool = False


@dataclass(frozen=True)
class DatasetEntry(Entry):
    """A function from its files' contents, by their bare names, to its three splits.

    Attributes:
        name: what a study gives as `source`.
        code: the function, or its place as `module:name`.
        rows, columns: rough sizes, from which jobs ask for time and memory.
        credit: who made the data.
        files: the `address` and `sha256` of each, by its path under BOLTZDYN_DATA.
        independent: whether its rows are cases without an order.
        binary: whether its values are bits, or grey values between them.
        actions, labels, images: whether it has those.
        classes: whether each trajectory has a label.
        faults: whether the labels of its test rows mark faults, of which the other splits are free.
    """

    noun = "data set"
    rows: int
    columns: int
    credit: str
    files: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    independent: bool = False
    actions: bool = False
    labels: bool = False
    binary: bool = False
    images: bool = False
    classes: bool = False
    faults: bool = False


@dataclass(frozen=True)
class RunTraits:
    """What is known of a study's run when its evaluators are chosen.

    Attributes:
        rendered: whether its data is the rendered pendulum.
        actions: whether its data is known to have any.
        images: whether its states are known to be images.
        settings: the study's keys of its data set and of `evaluation`.
    """

    model: ModelEntry
    rule: RuleEntry
    rendered: bool
    actions: bool
    settings: Mapping[str, Any]
    images: bool = False

    @property
    def is_transition(self) -> bool:
        """Whether its model is of the fRBM's kind, whose errors are followed on any data."""
        return self.model.form == "recordings" and "reconstruct" in self.model.can


@dataclass(frozen=True)
class EvaluatorEntry(Entry):
    """A function that is given a `TrainedRun` and `Scores`, and adds to the second.

    Attributes:
        name: what a study calls it.
        code: the function, or its place as `module:name`.
        form, calls: the `form` that a model must have, and the calls that it must answer.
        rendered: whether it is for the rendered pendulum, or else for all other data. With None it
            is for both.
        when: any further condition.
        settings: the study's keys that it reads. They enter its job's key.
        reads_training: whether it needs the training split.
        metrics: those that it may write.
    """

    noun = "evaluator"
    form: Form
    calls: tuple[str, ...]
    rendered: bool | None = False
    when: Callable[[RunTraits], bool] | None = None
    settings: tuple[str, ...] = ()
    reads_training: bool = False
    metrics: tuple[str, ...] = ()

    def suits(self, run: RunTraits) -> bool:
        return (
            self.form == run.model.form
            and self.rendered in (None, run.rendered)
            and all(call in run.model.can for call in self.calls)
            and (self.when is None or self.when(run))
        )


@dataclass(frozen=True)
class RunOutline:
    """What is known of a run before it is trained.

    Attributes:
        labels: its value, or None, in each of the outline's columns.
        options: all of its model's and its rule's.
    """

    labels: Mapping[str, Any]
    options: Mapping[str, Any]
    traits: RunTraits
    evaluators: frozenset[str]
    metrics: frozenset[str]
    splits: tuple[str, ...]


@dataclass(frozen=True)
class Outline:
    """A planned study. `columns` are those of metrics.csv that tell its runs apart."""

    study: Mapping[str, Any]
    runs: list[RunOutline]
    columns: list[str]


@dataclass(frozen=True)
class ExhibitEntry(Entry):
    """A function from a study's `Numbers`, and any options, to a figure or a table.

    Attributes:
        name: what a study lists under `exhibits`.
        code: the function, or its place as `module:name`.
        suffixes: those of the files that it writes, such as `("png", "pdf")`.
        caption: a sentence that says what it shows.
        examples: the arrays of examples.npz that it shows. A study keeps no others.
        options: the keys that a study may give it.
        check: refuses a study for which it cannot be drawn, and fills in the options' defaults.
    """

    noun = "exhibit"
    suffixes: tuple[str, ...]
    caption: str
    examples: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    check: Callable[[Outline, dict[str, Any]], dict[str, Any]] | None = None


AnyEntry = TypeVar("AnyEntry", bound=Entry)
Table = dict[tuple[object, ...], Entry]

_sought, _plugins_lock = threading.Event(), threading.RLock()


def register(*new: Entry) -> None:
    """Make models, rules, data sets, evaluators or exhibits known by their names.

    The commands and studies run in processes of their own, which learn of entries from an entry
    point or from `BOLTZDYN_PLUGINS`.

    Args:
        new: the entries. A name that is taken is refused.

    Example:
        >>> from dataclasses import replace
        >>> bd.register(replace(bd.create("arx").entry, name="my-arx"))
        >>> bd.create("my-arx").name
        'my-arx'
    """
    _add(_built_in(), *new)


def entries(kind: type[AnyEntry]) -> list[AnyEntry]:
    """All of one kind, in the order of their registration."""
    return [entry for entry in _table().values() if isinstance(entry, kind)]


def named(kind: type[AnyEntry]) -> dict[str, AnyEntry]:
    return {entry.name: entry for entry in entries(kind)}


def find(kind: type[AnyEntry], name: str) -> AnyEntry:
    """An entry of any kind but a rule, which `find_rule` finds for a model."""
    found = _table().get((kind, name)) if isinstance(name, str) else None
    if not isinstance(found, kind):
        raise unknown(kind.noun, name, named(kind))
    return found


def models() -> dict[str, ModelEntry]:
    return named(ModelEntry)


def rule_names() -> list[str]:
    return list(dict.fromkeys(entry.name for entry in entries(RuleEntry)))


def find_model(name: str) -> ModelEntry:
    if isinstance(name, str) and name == SEARCH:
        raise InputError(
            f"{SEARCH!r} is the search for a model, and no model itself. Call "
            "boltzdyn.identify(data), or run `boltzdyn fit` without --model."
        )
    return find(ModelEntry, name)


def models_that_can(call: str) -> list[str]:
    return [name for name, entry in models().items() if call in entry.can]


def rules_for(model: str) -> list[str]:
    offers = find_model(model).offers
    suitable = {rule.name for rule in entries(RuleEntry) if rule.needs in offers}
    return [name for name in rule_names() if name in suitable]


def find_rule(name: str, model: str) -> RuleEntry:
    """The form of a rule that can train the model."""
    if not (forms := [rule for rule in entries(RuleEntry) if rule.name == name]):
        raise unknown("rule", name, rule_names())
    for form in forms:
        if form.needs in find_model(model).offers:
            return form
    needs = ", or ".join(form.needs for form in forms)
    raise InputError(
        f"The rule {name!r} needs {needs}, which {model!r} does not offer. "
        f"Its rules are: {', '.join(rules_for(model))}."
    )


def rule_options(name: str, model: str, given: Mapping[str, Any]) -> Options:
    """A rule's options: what is given, or else the model's defaults, or else its own."""
    options, defaults = find_rule(name, model).options, find_model(model).rule_defaults
    chosen = {key: value for key, value in defaults.items() if key in options.names()}
    return options.parse(f"the rule {name!r}", {**chosen, **given})


@cache
def _built_in() -> Table:
    table: Table = {}
    _add(table, RuleEntry("closed-form", "boltzdyn.training.rule:Rule", Options, CLOSED_FORM))
    for module in BUILT_IN:
        _add(table, *import_module(module).ENTRIES)
    return table


def _table() -> Table:
    """Plugins load at the first look-up and not in `register`, which they may call themselves."""
    with _plugins_lock:
        if not _sought.is_set():
            _sought.set()
            for name, load in _plugins():
                try:
                    register(*_entries_of(load()))
                except Exception as error:  # which must not take the other models with it
                    reason = f"{type(error).__name__}: {error}"
                    warnings.warn(f"The plugin {name} is left out. {reason}", PluginWarning, 2)
    return _built_in()


def _plugins() -> Iterator[tuple[str, Callable[[], Any]]]:
    for point in sorted(metadata.entry_points(group=PLUGIN_GROUP), key=lambda point: point.value):
        yield point.value, point.load
    for name in os.environ.get(PLUGIN_VARIABLE, "").replace(",", " ").split():
        yield name, partial(resolve_name, name)


def _entries_of(plugin: Any) -> list[Entry]:
    """Of a module with ENTRIES, a function, a list or an entry. The first two may `register`."""
    found = getattr(plugin, "ENTRIES", []) if isinstance(plugin, ModuleType) else plugin
    found = found() if callable(found) else found
    return [found] if isinstance(found, Entry) else list(found or ())


def _add(table: Table, *new: Entry) -> None:
    for entry in new:
        kind = next((kind for kind in Entry.__subclasses__() if isinstance(entry, kind)), None)
        if kind is None:
            raise InputError(
                f"Only entries can be registered, such as a ModelEntry; not {entry!r}."
            )
        if kind is ModelEntry and entry.name == SEARCH:
            raise InputError(f"The name {SEARCH!r} is taken, by the search. Choose another.")
        if (known := table.setdefault((kind, *entry.identity), entry)) != entry:
            raise InputError(f"The name {entry.name!r} is taken, by {known.code}. Choose another.")
