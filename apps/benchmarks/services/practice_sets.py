"""Publishes a release's practice set, and reads it back. It holds nothing secret."""

import hashlib
import threading

from cachetools import LRUCache, cached

from apps.accounts.models import User
from apps.benchmarks.custody import files, public_name
from apps.benchmarks.labelled import plan_of
from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.selectors import current_release
from apps.benchmarks.services import publishing
from emma import practice
from emma.custody.publication import PRACTICE_ROWS
from emma.data import Dataset
from emma.errors import BadInput
from emma.formats.practice_files import SAMPLE, names_among
from emma.scenes import get_generator


def practice_release(benchmark: Benchmark) -> Release:
    """Return the next release if it has a practice set already, and otherwise the current one."""
    current = current_release(benchmark)
    following = benchmark.releases.filter(number__gt=current.number).first()
    return following if following and following.has_practice else current


def add_practice_set(
    release: Release,
    labels: practice.NamedFile,
    inputs: practice.NamedFile | None = None,
    by: User | None = None,
    *,
    allow_unchecked: bool = False,
) -> Dataset:
    """Publish a practice set at once, in place of any earlier one."""
    if not release.sealed:
        raise BadInput("A practice set follows the release's tasks. Add it once that is sealed.")
    if release.seal.generator:
        raise BadInput("A generated benchmark has a practice set of its own.")
    track = release.terms.track
    dataset = practice.read_set(labels[1], inputs, plan_of(release), track)
    new = practice.files_of_set(dataset, labels, inputs, track)
    if _published(release) == {name: raw for name, raw in new.items() if name != SAMPLE}:
        return dataset
    # Any other file with such a name would be taken for part of the set.
    old = names_among([*release.files, *new]).keys() - new.keys()
    publishing.add_downloads(release, new, by, allow_unchecked=allow_unchecked, in_place_of=old)
    return dataset


def practice_set(release: Release) -> Dataset | None:
    if generator := release.seal.generator:
        return _generated(generator)
    return _read(release) if release.practice_files else None


def practice_key(release: Release) -> str:
    """Return a cache key that changes whenever the release's practice set does."""
    digests = (hashlib.sha256(raw).hexdigest() for raw in _published(release).values())
    return "-".join([str(release.uid), *(each[:16] for each in digests)])


def _published(release: Release) -> dict[str, bytes]:
    names = (name for name in release.practice_files if name != SAMPLE)
    return {name: files.read(public_name(release, name)) for name in names}


@cached(LRUCache(4), key=practice_key, lock=threading.Lock())
def _read(release: Release) -> Dataset:
    return practice.read_published(_published(release), plan_of(release), release.terms.track)


@cached(LRUCache(4), lock=threading.Lock())
def _generated(generator: str) -> Dataset:
    return get_generator(generator).public("practice", PRACTICE_ROWS)
