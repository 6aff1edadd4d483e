"""Adding and withdrawing downloads, and checking them and each new release against each other."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping

from django.core.files.storage import default_storage
from django.utils.text import get_valid_filename

from apps.accounts.models import User
from apps.benchmarks.custody import embedded, files, public_name
from apps.benchmarks.downloads import downloads_of, own_files, published_files
from apps.benchmarks.models import Benchmark, Custody, Release
from apps.benchmarks.writing import record_change, writing_to
from emma.advice.publishing import Findings, check_files
from emma.custody.checks import check_release, secret_rows
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.errors import BadInput, Problem
from emma.terms import Track

_ONLY_THE_STEWARD = Problem(
    "The co-steward holds the labels, so this server cannot check the file for them.",
    "They can, with `emma steward check FILE`.",
)


def add_download(
    release: Release,
    name: str,
    content: bytes,
    by: User | None = None,
    *,
    allow_unchecked: bool = False,
) -> Release:
    """Publish a file with this release, unless it reveals the labels of any unclosed release."""
    return add_downloads(release, {name: content}, by, allow_unchecked=allow_unchecked)


def add_downloads(
    release: Release,
    new: Mapping[str, bytes],
    by: User | None = None,
    *,
    allow_unchecked: bool = False,
    in_place_of: Iterable[str] = (),
) -> Release:
    """As `add_download`, for files that are published together or not at all."""
    benchmark = release.benchmark
    seen = checked_state(benchmark)
    findings = check_files(secret_rows_of(benchmark), new.items())
    if any(map(_may_have_labels_elsewhere, benchmark.releases.all())):
        findings += Findings(unchecked=(_ONLY_THE_STEWARD,))
    findings.enforce(allow_unchecked=allow_unchecked)
    with writing_to(release) as (_, release):
        expect_state(benchmark, seen)
        for name, content in new.items():
            release = attach_file(release, name, content, by)
        for name in in_place_of:
            remove_file(release, name, by)
        return release


def check_next_release(
    benchmark: Benchmark, source: Dataset | Generated, track: Track, downloads: Mapping[str, bytes]
) -> Findings:
    """Check a release that is about to be sealed here, and its downloads, against earlier ones."""
    return check_release(source, track, downloads, secret_rows_of(benchmark), published(benchmark))


def checked_state(benchmark: Benchmark) -> object:
    """Return a snapshot of the releases' seals and files, for `expect_state` to compare later.

    The check for leaked labels is slow, so it runs before the lock is taken, and these may change.
    """
    return list(benchmark.releases.values_list("pk", "sealed", "files"))


def expect_state(benchmark: Benchmark, seen: object) -> None:
    if checked_state(benchmark) != seen:
        raise BadInput("A release or a download changed while this was being checked. Try again.")


def attach_file(release: Release, name: str, content: bytes, by: User | None = None) -> Release:
    """Store or replace a download that has already been checked for leaked labels."""
    name = _safe_name(release, name)
    files.write(public_name(release, name), content)
    with writing_to(release) as (log, release):
        release.files[name] = len(content)
        release.save(update_fields=["files"])
        record_change(log, {"downloads": [name, hashlib.sha256(content).hexdigest()]}, by)
    return release


def remove_file(release: Release, name: str, by: User | None = None) -> None:
    with writing_to(release) as (log, release):
        if name in own_files(release):
            raise BadInput("Only a download that an operator added can be withdrawn.")
        if release.files.pop(name, None) is None:
            return  # a second click
        release.save(update_fields=["files"])
        record_change(log, {"downloads": [name, None]}, by)
    default_storage.delete(public_name(release, name))


def _safe_name(release: Release, name: str) -> str:
    """Return a name that is safe in a path and an address, and that EMMA does not reserve."""
    name = get_valid_filename(f"_{name[-60:]}").strip("._") or "download"
    return f"extra-{name}" if name.casefold() in own_files(release) else name


def secret_rows_of(benchmark: Benchmark, without: Release | None = None) -> list[Dataset]:
    held = [each for each in benchmark.releases.filter(custody=Custody.OPERATOR) if each != without]
    return secret_rows(embedded(), [r.seal for r in held if r.sealed and not r.is_closed])


def _may_have_labels_elsewhere(release: Release) -> bool:
    is_generated = release.sealed and release.seal.generator
    return release.custody == Custody.STEWARD and not release.is_closed and not is_generated


def published(benchmark: Benchmark, replaced: Release | None = None) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of every release's inputs and added downloads.

    A release that is being `replaced` loses its files, so only those that teams could fetch count.
    """
    served = downloads_of(replaced) if replaced else []
    found = (f for f in published_files(benchmark) if f.release != replaced or f in served)
    return ((each.path, each.read()) for each in found)
