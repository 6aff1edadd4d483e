"""Runs a submitted ONNX model, or submitted code, on inputs that its author may never see."""

from emma.models.limits import Limits, ModelFailed
from emma.models.runner import check_model, require_runtime, run_model
from emma.models.signature import Feature, FeatureType, Signature, practice_batch, signature_of
from emma.sandbox import FailureKind, RunnerUnavailable

__all__ = [
    "FailureKind",
    "Feature",
    "FeatureType",
    "Limits",
    "ModelFailed",
    "RunnerUnavailable",
    "Signature",
    "check_model",
    "practice_batch",
    "require_runtime",
    "run_model",
    "signature_of",
]
