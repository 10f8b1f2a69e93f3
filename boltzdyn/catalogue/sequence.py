"""The review's sequence models, the gated models, their rules and their baselines."""

from typing import Any

from boltzdyn.catalogue.entries import ModelEntry, Profile, RuleEntry
from boltzdyn.catalogue.transition import SOLVED
from boltzdyn.options import sequence as options

CONDITIONAL = "an RBM for each step of a sequence"
FED_BACK = "a forecast that can be fed back"
CALLS = "predict", "simulate", "infer_actions", "log_likelihood", "fill", "sample"

RULES = {
    "cd": RuleEntry(
        "boltzdyn.learning.sequence", "Conditional", options.ConditionalOptions, CONDITIONAL
    ),
    "prediction-error": RuleEntry(
        "boltzdyn.learning.sequence", "FreeRun", options.FreeRunOptions, FED_BACK
    ),
}

# What stands in for a baseline of the fRBM paper's study on recordings, which may have no actions.
ON_RECORDINGS = {"mlp": "narx", "last-frame": "persistence"}


def _model(
    place: str,
    settings: Any,
    title: str,
    year: int,
    *parents: str,
    kind: str = "generative",
    can: tuple[str, ...] = CALLS,
    units: tuple[str, str] = ("binary or real", "binary"),
) -> ModelEntry:
    module, class_name = place.split(".")
    home, profile = (
        f"boltzdyn.models.sequence.{module}",
        Profile(title, year, *units, kind, parents),
    )
    return ModelEntry(
        home, class_name, settings, "sequence", (CONDITIONAL, FED_BACK), "cd", can, profile
    )


def _baseline(
    class_name: str, settings: Any, offers: str = SOLVED, rule: str = "closed-form"
) -> ModelEntry:
    module = "boltzdyn.evaluation.sequence_baselines"
    return ModelEntry(module, class_name, settings, "baseline", (offers,), rule, CALLS)


MODELS = {
    "crbm": _model("windowed.Crbm", options.CrbmOptions, "Conditional RBM", 2007, "rbm"),
    "trbm": _model("recurrent.Trbm", options.TrbmOptions, "Temporal RBM", 2007, "crbm"),
    "io-trbm": _model(
        "windowed.InputOutputRbm",
        options.InputOutputOptions,
        "Input-output TRBM",
        2011,
        "trbm",
        kind="conditional",
    ),
    "rtrbm": _model(
        "recurrent.Rtrbm", options.RtrbmOptions, "Recurrent temporal RBM", 2009, "trbm"
    ),
    "srtrbm": _model(
        "recurrent.StructuredRtrbm", options.StructuredOptions, "Structured RTRBM", 2014, "rtrbm"
    ),
    "ss-srtrbm": _model(
        "recurrent.SpikeSlabRtrbm",
        options.StructuredSpikeSlabOptions,
        "Spike-and-slab SRTRBM",
        2014,
        *("srtrbm", "ssrbm"),
        units=("real", "binary and real"),
    ),
    "rnn-rbm": _model("recurrent.RnnRbm", options.RnnOptions, "RNN-RBM", 2012, "rtrbm"),
    "lstm-rbm": _model("recurrent.LstmRbm", options.RnnOptions, "LSTM-RBM", 2015, "rnn-rbm"),
    "gated-rbm": _model(
        "gated.GatedRbm", options.GatedOptions, "Gated RBM", 2007, "rbm", kind="conditional"
    ),
    "factored-gated-rbm": _model(
        "gated.FactoredGatedRbm",
        options.FactoredGatedOptions,
        "Factored gated RBM",
        2010,
        "gated-rbm",
        kind="conditional",
    ),
    "fcrbm": _model(
        "gated.Fcrbm",
        options.FcrbmOptions,
        "Factored conditional RBM",
        2009,
        "factored-gated-rbm",
        "crbm",
        kind="conditional",
    ),
    "ffw-crbm": _model(
        "gated.FourWayCrbm",
        options.FactoredGatedOptions,
        "Factored four-way CRBM",
        2015,
        "fcrbm",
        kind="hybrid",
        can=(*CALLS, "classify"),
    ),
    "arx": _baseline("Arx", options.ArxOptions),
    "var": _baseline("Var", options.ArxOptions),
    "persistence": _baseline("Persistence", options.ArxOptions),
    "narx": _baseline("Narx", options.PerceptronOptions, FED_BACK, "prediction-error"),
}
