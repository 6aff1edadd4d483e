"""Runs a checked model on one row at a time.

A model that saw a batch could make one row's prediction depend on the others, or on its position.
Run alone, a row gets the same prediction whichever part of the held-out set it is in.
"""

import locale
import time
from contextlib import suppress

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]

from emma.data import Array
from emma.errors import BadInput, Problem
from emma.models.child.inputs import Input, fed_inputs, match_inputs
from emma.models.child.outputs import match_outputs
from emma.models.child.vetting import checked_model, parts
from emma.models.limits import MAX_ANSWER_BYTES
from emma.models.messages import ModelOutputs, RunRequest, TaskOutput, pack, unpack
from emma.spec import Spec, Task

_LOCALE = "C.UTF-8"
_WIDEST = {"f": np.float64, "i": np.int64, "u": np.int64, "b": np.int64}


class _Session:
    """A loaded model, with the number of rows that each call to it must hold."""

    def __init__(self, model: onnx.ModelProto, outputs: list[str], batch: int | None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=0
        )
        self._outputs, self.batch = outputs, batch

    def run_batch(self, tables: dict[str, Array]) -> list[Array]:
        outputs: list[Array] = self._session.run(self._outputs, tables)
        return outputs

    def run_row(self, tables: dict[str, Array], row: int) -> list[Array]:
        if self.batch is None:
            return self.run_batch({name: table[row] for name, table in tables.items()})
        single = {name: table[row : row + 1] for name, table in tables.items()}
        if self.batch <= 1:
            return self.run_batch(single)
        copies = {name: value.repeat(self.batch, axis=0) for name, value in single.items()}
        return [each[:1] for each in self.run_batch(copies)]


def answer(request: RunRequest) -> ModelOutputs:
    """Check the model, match it to the signature, and run it on every row."""
    model = checked_model(request.model)
    inputs, sources = _match(model, request)
    columns = [unpack(each) for each in request.columns]
    tables = {each.name: each.table(columns) for each in inputs}
    names = [source.name for source in sources]
    _adapt(model, names)
    exported = _Session(model, names, inputs[0].batch)
    session = (
        _for_one_row(model, names, inputs, exported) if (exported.batch or 0) > 1 else exported
    )
    first = session.run_row(tables, 0)
    started = time.process_time()
    results = _each_row(session, tables, first, request.signature.spec, sources)
    seconds_a_row = (time.process_time() - started) / len(columns[0])
    if request.practice:
        _refuse_if_rows_interact(exported, tables, results)
    return ModelOutputs(list(zip(sources, map(pack, results), strict=True)), seconds_a_row)


def warm_up() -> None:
    """Run a tiny model, so that the libraries open their files before confinement forbids it."""
    with suppress(locale.Error):  # then only text vectorisers fail, and they say why
        locale.setlocale(locale.LC_ALL, _LOCALE)
    value = onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1])
    graph = onnx.helper.make_graph([], "warm-up", [value], [value])
    opsets = [onnx.helper.make_opsetid("", 17)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    _Session(model, ["x"], 1).run_batch({"x": np.zeros(1, np.float32)})


def _match(model: onnx.ModelProto, request: RunRequest) -> tuple[list[Input], list[TaskOutput]]:
    """Match inputs to features and outputs to tasks, and report the problems of both at once."""
    problems = list[Problem]()
    try:
        inputs = match_inputs(model.graph, request.signature.features)
    except BadInput as error:
        problems += error.problems
    try:
        sources = match_outputs(model, request.signature.spec)
    except BadInput as error:
        problems += error.problems
    if problems:
        raise BadInput(problems)
    return inputs, sources


def _adapt(model: onnx.ModelProto, outputs: list[str]) -> None:
    """Edit the graph so that it runs here. No edit changes a prediction."""
    # The runtime works out types and shapes, which exporters often declare wrongly.
    del model.graph.value_info[:], model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    for node in parts(model, onnx.NodeProto):
        if node.op_type == "ZipMap":  # its classes are noted, and its tensor is what is wanted
            node.op_type, node.domain = "Identity", ""
            del node.attribute[:]
        if node.op_type == "StringNormalizer":  # its default locale, en_US, may not be installed
            kept = [each for each in node.attribute if each.name != "locale"]
            del node.attribute[:]
            node.attribute.extend([*kept, onnx.helper.make_attribute("locale", _LOCALE)])


def _for_one_row(
    model: onnx.ModelProto, names: list[str], inputs: list[Input], exported: _Session
) -> _Session:
    """Return a session with a batch size of one, if that gives the same results.

    PyTorch fixes the batch size at that of its example, but most graphs also work on one row.
    """
    for value in fed_inputs(model.graph):
        value.type.tensor_type.shape.dim[0].dim_value = 1
    with suppress(Exception):  # the size is built in, so each row is copied to fill a batch
        single = _Session(model, names, 1)
        probe = {each.name: _made_up_row(each) for each in inputs}
        pairs = zip(single.run_row(probe, 0), exported.run_row(probe, 0), strict=True)
        if all(a.size == b.size and np.allclose(a, b, rtol=1e-3, atol=1e-5) for a, b in pairs):
            return single
    return exported


def _made_up_row(each: Input) -> Array:
    """Return a made-up row, so that no held-out row decides how the others are run."""
    return np.linspace(1, 2, len(each.columns)).astype(each.dtype).reshape(1, *each.row_shape)


def _each_row(
    session: _Session,
    tables: dict[str, Array],
    first: list[Array],
    spec: Spec,
    sources: list[TaskOutput],
) -> list[Array]:
    rows = len(next(iter(tables.values())))
    results = [
        _empty_result(rows, example, task, source)
        for example, task, source in zip(first, spec.tasks, sources, strict=True)
    ]
    for row in range(rows):
        for result, output in zip(results, session.run_row(tables, row), strict=True):
            result[row] = output.reshape(result.shape[1])
    for result in results:
        if result.dtype == object and any(len(x.encode()) > MAX_ANSWER_BYTES for x in result.flat):
            raise BadInput(f"A prediction is longer than {MAX_ANSWER_BYTES} bytes.")
    return results


def _empty_result(rows: int, example: Array, task: Task, source: TaskOutput) -> Array:
    """Check the size of one row's output, and return an array to hold all the rows."""
    if not isinstance(example, np.ndarray):
        raise BadInput(f"The output {source.name!r} is not a tensor.")
    most = max(len(task.classes), 1)
    if not 1 <= example.size <= most:
        raise BadInput(
            f"The output {source.name!r} has {example.size} values a row, and the task "
            f"{task.name!r} takes {'one' if most == 1 else f'one for each of {most} classes'}."
        )
    return np.empty((rows, example.size), _WIDEST.get(example.dtype.kind, object))


def _refuse_if_rows_interact(
    exported: _Session, tables: dict[str, Array], results: list[Array]
) -> None:
    """Refuse a model whose predictions differ when rows are run together.

    It would score differently here than for its author. The margin lets quantised models pass.
    """
    if exported.batch in (None, 1):
        return
    rows = np.arange(exported.batch or len(results[0])) % len(results[0])
    try:
        outputs = exported.run_batch({name: table[rows] for name, table in tables.items()})
    except Exception:  # it runs on single rows only, which is how it will be run
        return
    for output, result in zip(outputs, results, strict=True):
        alone = result[rows].ravel()
        if output.dtype.kind != "f" or output.size != alone.size:
            continue
        if np.abs(output.ravel() - alone).mean() > 0.1 * np.abs(alone).mean() + 1e-4:
            raise BadInput(
                "A row's prediction depends on the other rows of its batch, and held-out rows "
                "are run one at a time. Call model.eval(), and use no statistic of the batch."
            )
