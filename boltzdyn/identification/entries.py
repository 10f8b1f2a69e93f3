"""The search as a run of a study. It is no model, so the registry does not list it."""

from boltzdyn.options import Options, SeedOptions
from boltzdyn.registry import SEARCH, ModelEntry, RuleEntry

_CODE, _NEEDS = "boltzdyn.identification.search:identify", "candidates to choose among"
THREADS = 2  # that it can use; its result does not depend on them

# It declares only what every model that it may choose can do.
MODEL = ModelEntry(
    SEARCH,
    _CODE,
    Options,
    family="search",
    form="recordings",
    offers=(_NEEDS,),
    default_rule="search",
    can=("predict", "simulate", "track"),
    actions=True,
)
RULE = RuleEntry("search", _CODE, SeedOptions, _NEEDS)
