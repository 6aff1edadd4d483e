"""What a custodian checks before it seals a release, against the releases that came before."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

import msgspec
import numpy as np
import polars as pl

from emma.advice.publishing import Findings, check_files, check_rows
from emma.custody.custodian import Custodian
from emma.custody.repeated_rows import repeated_rows
from emma.custody.statements import SCORER_FILE
from emma.custody.vault import Generated
from emma.data import Array, Dataset, row_keys
from emma.errors import BadInput
from emma.formats.folders import zip_of
from emma.ledger.events.releases import ReleaseSealed
from emma.models.inputs import files_of
from emma.terms import Track

_FEWEST_SHARED_IDS = 30  # with fewer, labels may agree by luck
_WITHDRAW = "Teams may have fetched it. Bring other rows, or withdraw it under Manage → Files."


def check_release(
    source: Dataset | Generated,
    track: Track,
    downloads: Mapping[str, bytes],
    secret: Sequence[Dataset] = (),
    published: Iterable[tuple[str, bytes]] = (),
) -> Findings:
    """Check what a new release will publish, and what is `published` already, for labels.

    `secret` holds the rows of the other releases that have not closed.
    """
    if not isinstance(source, Dataset):
        return check_files(secret, downloads.items())
    if scorer := source.spec.scorer:
        downloads = {**downloads, SCORER_FILE: scorer.source.encode()}
    held = _as_held(source, track)
    findings = check_files([held, *secret], downloads.items())
    if track is not Track.MODELS:  # code is given what a predictions track would publish
        findings += check_rows(source, secret)
    if source.files is not None:
        findings += check_files([source], [("inputs", zip_of(files_of(source)))])
    return findings + check_files([held], published, _WITHDRAW)


def secret_rows(custodian: Custodian, seals: Iterable[ReleaseSealed]) -> list[Dataset]:
    """Load the rows of these releases, so that files can be checked for their labels.

    Generated sets are left out. Nobody has a file of their labels to send by mistake, so checking
    against them could only let the sender test guesses.
    """
    from_files = (seal for seal in seals if seal.generator is None)
    return [_as_held(custodian.load_rows(seal), seal.terms.track) for seal in from_files]


def _as_held(rows: Dataset, track: Track) -> Dataset:
    return replace(rows, has_secret_inputs=track.runs_uploads)


def check_overlap(
    custodian: Custodian, earlier: Iterable[ReleaseSealed], new: Dataset, *, allow: bool = False
) -> int:
    """Count the new rows that earlier releases used, by equal ids or by improbably equal features.

    Teams have been scored on such rows, so any overlap raises `BadInput` unless `allow` is set.
    """
    same_id, same_features = np.zeros((2, len(new.ids)), bool)
    for used in secret_rows(custodian, earlier):
        if not new.spec.keeps_order:  # every file without ids has a line 1
            same_id |= new.ids.is_in(used.ids.implode()).to_numpy()
        elif new.features is None or used.features is None:
            same_id |= _same_rare_label(new, used)
        same_features |= _same_inputs(new, used)
    reused = int((same_id | same_features).sum())
    if reused and not allow:
        raise BadInput(
            f"{reused:,} of the {len(new.ids):,} rows were used in an earlier release: "
            f"{same_id.sum():,} have the same id, and {same_features.sum():,} the same features. "
            "Bring fresh rows under fresh ids, or allow the overlap, which is logged."
        )
    return reused


def share_rows(one: Dataset, other: Dataset) -> bool:
    """Return whether two benchmarks hold some of the same rows.

    Unrelated files often number their rows alike, so equal ids count only with labels that agree
    far more often than by chance (Cohen's kappa is over a half).
    """
    if _same_inputs(one, other).any():
        return True
    places = (pl.DataFrame({"id": each.ids}).with_row_index() for each in (one, other))
    here, there = next(places).join(next(places), on="id").drop("id").to_numpy().T
    if len(here) < _FEWEST_SHARED_IDS:
        return False
    pairs = product(one.labels.values.values(), other.labels.values.values())
    return any(_agree(row_keys(a[here]), row_keys(b[there])) for a, b in pairs)


def _agree(first: Array, second: Array) -> bool:
    kinds, codes = np.unique(np.concatenate([first, second]), return_inverse=True)
    a, b = (np.bincount(half, minlength=len(kinds)) / len(half) for half in np.split(codes, 2))
    return bool((first == second).mean() > (1 + a @ b) / 2)


def _same_inputs(new: Dataset, used: Dataset) -> Array:
    same = np.zeros(len(new.ids), bool)
    if new.files is not None and used.files is not None:
        same[repeated_rows(_contents(new), _contents(used))] = True
    elif new.features is not None and used.features is not None:
        same[repeated_rows(new.features, used.features)] = True
    return same


def _contents(dataset: Dataset) -> pl.DataFrame:
    """A hash of each row's files, whatever they are called."""
    assert dataset.files is not None
    rows = (b"".join(sorted(msgspec.msgpack.decode(row).values())) for row in dataset.files)
    return pl.DataFrame({"files": [hashlib.sha256(row).hexdigest() for row in rows]})


def _same_rare_label(new: Dataset, used: Dataset) -> Array:
    """Return a mask of the new rows whose label occurs exactly once in `used`.

    This matches rows that have neither ids nor inputs. It counts only if most new rows match.
    """
    keys, known = (row_keys(next(iter(each.labels.values.values()))) for each in (new, used))
    distinct, counts = np.unique(known, return_counts=True)
    same = np.isin(keys, distinct[counts == 1])
    return same if same.mean() > 0.5 else np.zeros_like(same)  # short answers recur by chance
