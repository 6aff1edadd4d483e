"""Files that a reader which guesses would misread."""

from tests import world

# The cases in the shared folder `misreads`, with each one's metric and score. None is a refusal.
MISREADS = [
    ("first-class-column", "roc_auc", 0.902778),
    ("label-and-confidence", "roc_auc", None),
    ("forecast-id-scored", "mae", None),
    ("harness-log-gold-column", "accuracy", 0),
    ("kaggle-ignored-rows", "mae", 1.87),
    ("open-answers-zeros-lost", "accuracy", 0.791667),
    ("prediction-id-column", "roc_auc", 0.902778),
    ("tsv-lone-quote", "accuracy", 0.833333),
    ("auc-decision-values", "roc_auc", 0.902778),
]


def with_two_columns():
    """Predictions for `world`'s benchmark. `mine` is all right, and `<b>other</b>` mostly wrong."""
    mine, other = (world.predictions(0, each).decode().split()[1:] for each in (1, 0.3))
    rows = (f"{first},{second.split(',')[1]}" for first, second in zip(other, mine, strict=True))
    return "\n".join(["id,<b>other</b>,mine", *rows]).encode()
