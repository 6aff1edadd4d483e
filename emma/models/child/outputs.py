"""Finds the output that answers each task, and what it means, from the graph alone."""

import re

import onnx
from onnx import TensorProto

from emma.answers import answer_type
from emma.errors import BadInput, Problem
from emma.models.child.vetting import constants
from emma.models.messages import Meaning, TaskOutput
from emma.spec import Spec, Task

_FLOATS = {TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16}
# These move or pick values and leave their meaning alone.
_NEUTRAL = {"Cast", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze"}
_NEUTRAL |= {"Transpose", "Unsqueeze"}
_GIVE_LOGITS = {"Conv", "Gemm", "LogSoftmax", "MatMul"}
_GIVE_PROBABILITIES = {"Sigmoid", "Softmax"}


class _Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._makers = {name: node for node in model.graph.node for name in node.output}
        self._constants = constants(model)

    def origin(self, name: str) -> onnx.NodeProto:
        """Return the node that computed a value, skipping nodes that only move values around."""
        node: onnx.NodeProto = self._makers.get(name, onnx.NodeProto())
        for _ in self._makers:  # bounded, since a malformed graph may have a cycle
            if node.op_type not in _NEUTRAL or not node.input:
                break
            node = self._makers.get(node.input[0], onnx.NodeProto())
        return node

    def gives_logits(self, name: str) -> bool:
        node = self.origin(name)
        sources = map(self.origin, node.input) if node.op_type == "Add" else [node]
        return any(each.op_type in _GIVE_LOGITS and not self._mixes(each) for each in sources)

    def _mixes(self, node: onnx.NodeProto) -> bool:
        """Return whether a layer takes in probabilities, in which case it may give them too."""
        return any(self.origin(name).op_type == "Softmax" for name in node.input)

    def classes(self, name: str) -> tuple[str, ...]:
        """Return the class names that scikit-learn's exporter stored with an output."""
        node = self.origin(name)
        for each in node.attribute:
            if each.name.startswith("classlabels_") and (each.strings or each.ints):
                return (*(text.decode() for text in each.strings), *map(str, each.ints))
        if node.op_type == "ArrayFeatureExtractor" and node.input[0] in self._constants:
            return tuple(map(str, onnx.numpy_helper.to_array(self._constants[node.input[0]]).flat))
        return ()


def match_outputs(model: onnx.ModelProto, spec: Spec) -> list[TaskOutput]:
    graph = _Graph(model)
    sources, problems = [], list[Problem]()
    for task in spec.tasks:
        own = [each for each in model.graph.output if _task_of(each.name, spec) == task.name]
        try:
            sources.append(_source(graph, task, own, spec))
        except BadInput as error:
            problems += error.problems
    if problems:
        raise BadInput(problems)
    return sources


def _task_of(output: str, spec: Spec) -> str | None:
    """Return the task that an output is named after. With one task, any name will do."""
    if len(spec.tasks) == 1:
        return spec.tasks[0].name
    fits = (
        each.name for each in spec.tasks if re.match(rf"{re.escape(each.name)}($|[_/])", output)
    )
    return max(fits, key=len, default=None)


def _source(
    graph: _Graph, task: Task, outputs: list[onnx.ValueInfoProto], spec: Spec
) -> TaskOutput:
    """Choose the output that answers a task, among those that are named after it."""
    if not outputs:
        names = [each.name for each in spec.tasks]
        raise BadInput(
            f"No output is named after the task {task.name!r}. Pass output_names={names} to "
            "torch.onnx.export, or join a model for each task with emma.models.packing.combine."
        )
    maps = [each.name for each in outputs if not each.type.HasField("tensor_type")]
    floats = [each.name for each in outputs if each.type.tensor_type.elem_type in _FLOATS]
    labels = [each.name for each in outputs if each.name not in maps + floats]
    classes = next(filter(None, (graph.classes(name) for name in maps + labels + floats)), ())
    graded = answer_type(task).graded
    if graded and not task.classes:
        if classes:
            raise BadInput(f"The task {task.name!r} asks for a number, and the model classifies.")
        return TaskOutput(_only(floats or labels, task), Meaning.VALUES)
    if not graded and (labels or not task.classes):
        name = _only(labels or floats, task)
        by_position = task.classes and graph.origin(name).op_type == "ArgMax"
        return TaskOutput(name, Meaning.POSITIONS if by_position else Meaning.VALUES, classes)
    name = _only(maps + floats, task)
    return TaskOutput(name, _scale(graph, name, task), classes)


def _only(names: list[str], task: Task) -> str:
    if task.name in names:
        return task.name
    if len(names) != 1:
        found = f"several outputs that could be it, {names}" if names else "no output for it"
        raise BadInput(
            f"The task {task.name!r} asks for {answer_type(task).title}, and the model has "
            f"{found}. "
            f"Export one, or name the right one {task.name!r}."
        )
    return names[0]


def _scale(graph: _Graph, name: str, task: Task) -> Meaning:
    """Tell logits from probabilities, by the output's name or else by the node that made it."""
    hint = name.removeprefix(task.name).lower()
    if re.search(r"logit|log_?prob", hint):
        return Meaning.LOGITS
    if re.search(r"prob(a|s|$)", hint) or graph.origin(name).op_type in _GIVE_PROBABILITIES:
        return Meaning.PROBABILITIES
    # "variable" is a scikit-learn regressor's output, which is no logit though it is linear.
    if graph.gives_logits(name) and not hint.endswith("variable"):
        return Meaning.LOGITS
    return Meaning.SCORES
