"""Checks that a `Holdout` is opened on the rows and terms that its file was made with."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from emma.data import Array, Labels, as_bytes, row_keys
from emma.secret import derive, salted_digest
from emma.spec import SOLE_TASK
from emma.terms import Policy, Terms

OTHER_FUNCTION = "The metric's function has changed since it was made. Put the first one back."


def row_digests(labels: Labels, index: Any, secret: bytes) -> dict[str, str]:
    """Digests that tell these rows from any others. `index` is the labels' own pandas index."""
    values = labels.values[SOLE_TASK]
    columns: dict[str, Array] = {"labels": values, "sorted": np.sort(row_keys(values))}
    contents = {name: as_bytes(column) for name, column in (columns | labels.structure).items()}
    if index is not None:
        contents["index"] = "\0".join(map(str, index.tolist())).encode(errors="replace")
    salt = derive(secret, "row digests")
    return {name: salted_digest(salt, content) for name, content in contents.items()}


def other_rows(stored: Mapping[str, str], given: Mapping[str, str]) -> Iterator[str]:
    """Yield a sentence for each way in which the rows differ."""
    same_order = (
        "Put the rows in their first order. If you shuffle or split them, fix the random seed."
    )
    if stored["sorted"] != given["sorted"]:
        yield "It was made with other labels. If you split your rows at random, fix the seed."
    elif stored["labels"] != given["labels"]:
        yield f"It was made with the same labels in another order. {same_order}"
    elif "index" in stored and "index" in given and stored["index"] != given["index"]:
        yield f"The labels have another pandas index, so they may be other rows. {same_order}"
    else:
        for name in "groups", "weights":
            if stored.get(name) != given.get(name):
                how = "without" if name not in stored else "with other" if name in given else "with"
                yield f"It was made {how} `{name}`."


def other_terms(stored: Terms, given: Terms) -> Iterator[str]:
    """Yield a sentence for each argument that differs."""
    old, new = _arguments(stored), _arguments(given)
    differing = [name for name in old | new if old.get(name) != new.get(name)]
    # Another metric brings its own options and classes, which would only confuse.
    for name in ["metric"] if "metric" in differing else differing:
        cause = "other labels, or with " if name == "classes" else ""
        yield f"It was made with {cause}{name}={old.get(name)!r:.200}, not {new.get(name)!r:.200}."
    if not differing and _identities(stored) != _identities(given):
        yield OTHER_FUNCTION


def reads_alike(stored: Terms, given: Terms) -> bool:
    """Whether both terms encode labels the same way, so that their digests can be compared.

    For example, a class is stored as its index, so another list of classes changes the digest.
    """
    [old], [new] = stored.spec.tasks, given.spec.tasks
    return (old.kind, old.classes, old.options) == (new.kind, new.classes, new.options)


def other_policy(known: Sequence[Policy], given: Policy | None) -> Iterator[str]:
    """Yield a sentence if the given policy is not one that this hold-out has had.

    An earlier policy passes, so that a notebook that later changes it can be run again.
    """
    if given is not None and given not in known:
        yield (
            f"It has policy={known[-1]}, not {given}. To change the daily cap or the budget and "
            "keep the count, leave `policy` out and call `change_policy`."
        )


def _arguments(terms: Terms) -> dict[str, object]:
    [task], split = terms.spec.tasks, terms.split
    return {
        "metric": task.metric,
        "answer": str(task.kind),
        "also": sorted(each.metric for each in task.also),
        "classes": list(task.classes),
        "split": (split.feedback, split.ranking, split.reserve),
        **dict(task.options),
    }


def _identities(terms: Terms) -> set[str]:
    [task] = terms.spec.tasks
    return {each.metric_identity for each in (task, *task.secondary)}
