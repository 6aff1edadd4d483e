import csv

import pytest

from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.holdout import Holdout
from emma.terms import Policy


@pytest.mark.parametrize(
    ("name", "metric", "subfolder"),
    [
        ("mnli_bert_seeds", "accuracy", "predictions"),
        ("mnli_bert_seeds", "log_loss", "probabilities"),
        ("hans_bert_seeds", "accuracy", "predictions"),
        ("swebench_verified", "accuracy", "predictions"),
        ("pan20_verification", "roc_auc", "predictions"),
        ("pan20_verification", "brier", "predictions"),
        ("pan20_verification", "log_loss", "predictions"),
        ("matbench_expt_gap", "mae", "predictions"),
        ("matbench_expt_gap", "smape", "predictions"),
    ],
)
def test_no_real_submission_is_refused(shared, name, metric, subfolder):
    folder = shared / "data" / name
    classes = ("0", "1") if name == "swebench_verified" else ()
    plan = LabelPlan((TaskPlan(None, metric, classes),))
    dataset = read_labels((folder / "labels.csv").read_bytes(), plan)
    holdout = Holdout(dataset.labels.values["label"], metric, Policy(None, None), seed=0)
    refused = {}
    for entry in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        raw = (folder / entry["file"].replace("predictions", subfolder, 1)).read_bytes()
        values = read_predictions(raw, dataset.spec, dataset.ids)["label"]
        if (result := holdout.submit(values, entry["team"])).score is None:
            refused[entry["file"]] = result.detail
    assert not refused
