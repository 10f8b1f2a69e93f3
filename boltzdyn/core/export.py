"""One step of a model as an ONNX file, in the user's units, for use without boltzdyn."""

import json
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from boltzdyn import storage
from boltzdyn.core.graph import Graph, Value
from boltzdyn.data.scaling import Scaler
from boltzdyn.data.schema import Schema
from boltzdyn.errors import BoltzdynError

# In the model's units: from a row's number, its states with NaN where missing, and the next row's
# inputs, to that row's mean. The number is −1 before the first row.
Step = Callable[[Graph, Value, Value, Value], Value]

OPSET, IR_VERSION = 20, 9
PRODUCER = "boltzdyn"
MODELS = "state-rbm, state-space, arx, var, persistence, narx, crbm, io-trbm, rnn-rbm and lstm-rbm"
USAGE = """\
One step of a fitted {model}. All arrays are float64 vectors, in the units of its training data.

Inputs:
  state        what the model carries: zeros at first, and then the last call's next_state
  measurement  the outputs measured at time t, with NaN for any that were not measured
  action       the actions at time {when}; NaN repeats the last. Absent if the model has none
Outputs:
  forecast     the expected outputs at time t + 1
  next_state   the state for the next call

Call it once for each time step. Give measurements in at least the first {warmup} calls.
After that, it runs freely while all are NaN. The metadata names the columns and their units.
"""
WITHOUT_DELAY = "Begin with one more call, which has the first row's action and no measurement.\n"


def is_export(path: Path) -> bool:
    """By the first two fields of its protocol buffer: the version, and the producer's name."""
    with path.open("rb") as file:
        return file.read(4 + len(PRODUCER))[2:] == bytes([0x12, len(PRODUCER), *PRODUCER.encode()])


def write_onnx(path: Path, name: str, schema: Schema, step: Step, delay: int, warmup: int) -> None:
    if not find_spec("onnx"):
        raise BoltzdynError("Writing ONNX needs the package onnx. Install boltzdyn's extra onnx.")
    from onnx import TensorProto, helper, numpy_helper

    graph, delay = Graph(), delay if schema.action_size else 1
    results = {"forecast": _in_users_units(graph, schema, step, delay, warmup)}
    results["next_state"] = graph.next_state()
    nodes = [helper.make_node(n.operator, n.inputs, n.outputs, **n.attributes) for n in graph.nodes]
    nodes += [helper.make_node("Identity", [own.name], [to]) for to, own in results.items()]
    read = {own for node in nodes for own in node.input}
    constants = [numpy_helper.from_array(a, n) for n, a in graph.constants.items() if n in read]

    sizes = {"state": graph.size, "measurement": schema.states.scaler.width}
    sizes |= {"action": schema.actions.scaler.width} if schema.actions else {}
    inputs, outputs = (
        [helper.make_tensor_value_info(n, TensorProto.DOUBLE, [size]) for n, size in own.items()]
        for own in (sizes, {n: value.shape[0] for n, value in results.items()})
    )
    usage = USAGE.format(model=name, when="t" if delay else "t + 1", warmup=max(warmup, 1))
    usage += WITHOUT_DELAY * (not delay)
    model = helper.make_model(
        helper.make_graph(nodes, name, inputs, outputs, constants, usage),
        producer_name=PRODUCER,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        doc_string=usage,
    )
    facts: dict[str, object] = {"model": name, "dt": schema.dt, "time_unit": schema.time_unit or ""}
    facts |= {"input_delay": delay, "warmup": warmup}
    for kind, columns in (("measurement", schema.states), ("action", schema.actions)):
        if columns:
            facts |= {f"{kind}_names": columns.names, f"{kind}_units": columns.units}
    stamped = storage.stamp("onnx", facts).items()
    texts = {n: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for n, v in stamped}
    helper.set_model_props(model, texts | {"usage": usage})
    with storage.atomic(path) as partial:
        partial.write_bytes(model.SerializeToString())


def _in_users_units(graph: Graph, schema: Schema, step: Step, delay: int, warmup: int) -> Value:
    states, inputs = schema.states.scaler, graph.value(np.zeros(0))
    if schema.actions and (width := schema.action_size):
        action = _scaled(
            Value(graph, "action", (schema.actions.scaler.width,)), schema.actions.scaler
        )
        queue = graph.carried(np.zeros((max(delay, 1), width)))
        action = graph.where(graph.apply("IsNaN", action), queue[-1], action)
        graph.keep(queue, following := graph.join([queue[1:], action[None]], axis=0))
        inputs = following[0]
    measurement, row = Value(graph, "measurement", (states.width,)), graph.calls - float(not delay)
    if schema.periods:
        expected, kept = (graph.carried(np.full(states.width, own)) for own in (np.nan, 0.0))
        near = graph.where(
            graph.apply("IsNaN", expected), measurement.clip(states.low, states.high), expected
        )
        periods = np.array([period or 0.0 for period in schema.periods])
        turns = graph.apply("Round", (near - measurement) / (periods + (periods == 0))) * periods
        graph.keep(kept, offset := graph.where(graph.apply("IsNaN", measurement), kept, turns))
        measurement += offset
    mean = step(graph, row, _scaled(measurement, states), inputs)
    # Columns that were constant in training get their constant.
    places = np.searchsorted(states.kept, np.arange(states.width)).clip(max=schema.size - 1)
    centre = np.where(states.varies, states.centre, states.low)
    forecast = mean[places] * (states.scale * states.varies) + centre
    if not schema.periods:
        return forecast
    # Angles are unwrapped towards the forecast, and come out on the turn of the last measurement.
    graph.keep(expected, graph.where(row + 1.0 < warmup, measurement, forecast))
    return forecast - offset


def _scaled(values: Value, scaler: Scaler) -> Value:
    return (values[scaler.kept] - scaler.centre[scaler.kept]) / scaler.scale[scaler.kept]
