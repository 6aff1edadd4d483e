import pytest

from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.scoring import evaluate


def as_csv(column, values):
    return "\n".join([f"id,{column}", *(f'r{i},"{v}"' for i, v in enumerate(values))]).encode()


@pytest.fixture
def dataset_of():
    def read(labels, metric="accuracy", *, match=None, **plan):
        options = (("match", match),) if match else ()
        task = TaskPlan(None, metric, options=options, **plan)
        return read_labels(as_csv("label", labels), LabelPlan((task,)))

    return read


@pytest.fixture
def score_of():
    def score(dataset, predictions):
        read = read_predictions(as_csv("prediction", predictions), dataset.spec, dataset.ids)
        return evaluate(dataset.spec, dataset.labels, read).score

    return score
