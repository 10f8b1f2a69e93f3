"""The review's sequence models, the gated models, their rules and their baselines."""

from dataclasses import replace
from typing import Any

from boltzdyn.models.sequence import options
from boltzdyn.registry import CLOSED_FORM, MOTION_CALLS, ModelEntry, Profile, RuleEntry

CONDITIONAL = "an RBM for each step of a sequence"
FED_BACK = "a forecast that can be fed back"
FOUR_WAY = "a product of the state, the label, the past and the hidden units"
_CALLS = *MOTION_CALLS, "fill", "sample"
_WITHOUT_ACTIONS = tuple(call for call in _CALLS if call != "infer_actions")
_HOME = "boltzdyn.models.sequence"


def _model(
    name: str,
    code: str,
    settings: Any,
    title: str,
    year: int,
    *parents: str,
    kind: str = "generative",
    can: tuple[str, ...] = _CALLS,
    units: tuple[str, str] = ("binary or real", "binary"),
    labels: bool = False,
    offers: tuple[str, ...] = (CONDITIONAL, FED_BACK),
) -> ModelEntry:
    home = f"{_HOME}.{code}"
    entry = ModelEntry(name, home, settings, "sequence", "recordings", offers, "cd", can, gaps=True)
    return replace(
        entry, profile=Profile(title, year, *units, kind, parents), actions=True, labels=labels
    )


def _baseline(
    name: str,
    settings: Any,
    offers: str = CLOSED_FORM,
    rule: str = "closed-form",
    can: tuple[str, ...] = _CALLS,
) -> ModelEntry:
    home = f"{_HOME}.baselines:{name.capitalize()}"
    entry = ModelEntry(name, home, settings, "baseline", "recordings", (offers,), rule, can)
    return replace(entry, gaps=True, actions="infer_actions" in can)


ENTRIES = [
    RuleEntry("cd", f"{_HOME}.rules:ConditionalCd", options.ConditionalOptions, CONDITIONAL),
    RuleEntry("prediction-error", f"{_HOME}.rules:FreeRunError", options.FreeRunOptions, FED_BACK),
    RuleEntry("smccd", f"{_HOME}.rules:SequentialCd", options.SequenceTrainingOptions, FOUR_WAY),
    _model("crbm", "crbm:Crbm", options.CrbmOptions, "Conditional RBM", 2007, "rbm"),
    _model("trbm", "recurrent:Trbm", options.TrbmOptions, "Temporal RBM", 2007, "crbm"),
    _model(
        "io-trbm",
        "crbm:InputOutputRbm",
        options.InputOutputOptions,
        "Input-output TRBM",
        2011,
        "trbm",
        kind="conditional",
    ),
    _model(
        "rtrbm", "recurrent:Rtrbm", options.RtrbmOptions, "Recurrent temporal RBM", 2009, "trbm"
    ),
    _model(
        "srtrbm",
        "recurrent:StructuredRtrbm",
        options.StructuredOptions,
        "Structured RTRBM",
        2014,
        "rtrbm",
    ),
    _model(
        "ss-srtrbm",
        "recurrent:SpikeSlabRtrbm",
        options.StructuredSpikeSlabOptions,
        "Spike-and-slab SRTRBM",
        2014,
        *("srtrbm", "ssrbm"),
        units=("real", "binary and real"),
    ),
    _model("rnn-rbm", "recurrent:RnnRbm", options.RnnOptions, "RNN-RBM", 2012, "rtrbm"),
    _model("lstm-rbm", "recurrent:LstmRbm", options.RnnOptions, "LSTM-RBM", 2015, "rnn-rbm"),
    _model(
        "gated-rbm",
        "gated:GatedRbm",
        options.GatedOptions,
        "Gated RBM",
        2007,
        "rbm",
        kind="conditional",
    ),
    _model(
        "factored-gated-rbm",
        "gated:FactoredGatedRbm",
        options.FactoredGatedOptions,
        "Factored gated RBM",
        2010,
        "gated-rbm",
        kind="conditional",
    ),
    _model(
        "fcrbm",
        "gated:Fcrbm",
        options.FcrbmOptions,
        "Factored conditional RBM",
        2009,
        "factored-gated-rbm",
        "crbm",
        kind="conditional",
        can=(*_CALLS, "classify"),
        labels=True,
    ),
    _model(
        "ffw-crbm",
        "gated:FourWayCrbm",
        options.FactoredGatedOptions,
        "Factored four-way CRBM",
        2015,
        "fcrbm",
        kind="hybrid",
        can=(*_CALLS, "classify"),
        labels=True,
        offers=(CONDITIONAL, FED_BACK, FOUR_WAY),
    ),
    _baseline("arx", options.ArxOptions),
    _baseline("var", options.ArxOptions, can=_WITHOUT_ACTIONS),
    _baseline("persistence", options.ArxOptions, can=_WITHOUT_ACTIONS),
    _baseline("narx", options.PerceptronOptions, FED_BACK, "prediction-error"),
]
