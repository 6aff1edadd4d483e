"""The names under which a practice set is published."""

from collections.abc import Collection

LABELS, INPUTS, SAMPLE = "practice-labels", "practice-inputs", "practice-sample.csv"
_PURPOSES = {
    LABELS: "The right answers.",
    INPUTS: "The inputs to predict from.",
    "practice": "The inputs to predict from.",
    "practice-sample": "Every id, in the form to send.",
}


def names_among(files: Collection[str]) -> dict[str, str]:
    """The files that make up a release's practice set, each with what it is for."""
    stems = {name: name.partition(".")[0] for name in sorted(files)}
    if LABELS not in stems.values():
        return {}
    return {name: _PURPOSES[stem] for name, stem in stems.items() if stem in _PURPOSES}
