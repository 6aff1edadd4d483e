"""Undoing a false start: a release that no team has submitted to is sealed again, or deleted.

The log is never deleted. If inputs had been published or a registration filed, the log of the
replacement says so. Readers can then judge how far to trust a pre-registration that was filed
before the replacement opened.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Model, ProtectedError, QuerySet

from apps.accounts import mail
from apps.accounts.models import User
from apps.audit.models import Log
from apps.benchmarks.custody import embedded
from apps.benchmarks.models import Benchmark, Custody, Entrant, Release, Stage
from apps.benchmarks.people import people_of
from apps.benchmarks.services import publishing, releases, traces
from apps.benchmarks.services.settings import copy_deadline
from apps.benchmarks.writing import record, writing, writing_to
from emma.custody.checks import check_overlap, check_release
from emma.custody.custodian import check_source
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.errors import BadInput
from emma.ledger.events.corrections import ReleaseDiscarded
from emma.ledger.events.releases import RowsReused
from emma.terms import Terms


def newest_release(benchmark: Benchmark) -> Release:
    return benchmark.releases.latest("number")


def why_it_stays(among: Iterable[Release]) -> str | None:
    """Return why these releases can be neither sealed again nor deleted, or None if they can."""
    for release in among:
        if release.attempts.exclude(entrant__kind=Entrant.Kind.BASELINE).exists():
            return f"A team has submitted to {str(release).lower()}, so it stays on record."
        if release.stage == Stage.CLOSING:
            return f"{release} is closing. Wait until it has closed."
    return None


def check_can_seal_again(release: Release, custody: Custody) -> None:
    benchmark = release.benchmark
    if obstacle := why_it_stays([release]):
        raise BadInput(f"{obstacle} Correct its labels, or rotate.")
    if release != newest_release(benchmark):
        raise BadInput("Only the newest release can be sealed again.")
    if release.has_a_past and benchmark.kind.records_decisions:
        raise BadInput(f"{release} has a record of earlier looks, which sealing again would erase.")
    earlier = benchmark.releases.exclude(pk=release.pk)
    if custody == Custody.OPERATOR and earlier.filter(custody=Custody.STEWARD).exists():
        raise BadInput("The co-steward has held this benchmark's labels, and keeps custody.")


def seal_again(
    old: Release,
    source: Dataset | Generated,
    terms: Terms,
    *,
    label_plan: object = None,
    downloads: Mapping[str, bytes] | None = None,
    allow_overlap: bool = False,
    allow_unchecked: bool = False,
    by: User | None = None,
) -> Release:
    """Put a newly sealed release in the place of `old`. Teams, roles and the log stay."""
    benchmark, downloads, reused = old.benchmark, downloads or {}, 0
    check_can_seal_again(old, Custody.OPERATOR)
    check_source(source, terms.track)
    seen = publishing.checked_state(benchmark)
    if isinstance(source, Dataset):
        used = benchmark.releases.exclude(pk=old.pk).exclude(opened_at=None)
        reused = check_overlap(embedded(), [r.seal for r in used], source, allow=allow_overlap)
    secret = publishing.secret_rows_of(benchmark, without=old)
    published = publishing.published(benchmark, replaced=old)
    findings = check_release(source, terms.track, downloads, secret, published)
    findings.enforce(allow_unchecked=allow_unchecked)
    signed = releases.seal_in_house(source, terms)
    with writing(benchmark) as log:
        publishing.expect_state(benchmark, seen)
        new = draft_again(old, Custody.OPERATOR, by, signed.statement.release)
        new = releases.record_seal(new, signed)
        for name, content in downloads.items():
            new = publishing.attach_file(new, name, content, by)
        if reused:
            releases.record_past(log, new, RowsReused(str(new.uid), reused), by)
        Benchmark.objects.filter(pk=benchmark.pk).update(label_plan=label_plan)
    return new


def draft_again(old: Release, custody: Custody, by: User | None, uid: str | None = None) -> Release:
    """Replace `old` with a draft that has the same number, deadline and rotation window."""
    with writing_to(old) as (log, old):
        check_can_seal_again(old, custody)
        benchmark, rotation = old.benchmark, getattr(old, "rotation", None)
        was_current = benchmark.current_id == old.pk
        if old.opened_at or old.registrations.exists():
            mail.send(people_of(benchmark), "benchmarks/discarded.txt", {"release": old})
        discard(log, old, by)
        new = releases.draft_release(
            benchmark, custody, uid, cause=rotation.cause if rotation else "", by=by
        )
        if was_current:
            benchmark.current = new
            benchmark.save(update_fields=["current"])
        if rotation:
            rotation.pk, rotation.release, rotation.reused_rows = None, new, 0
            rotation.stall_reported = False
            rotation.save()
        return copy_deadline(old, new, by)


def discard(log: Log, release: Release, by: User | None) -> None:
    """Log that a release is given up, and delete it with all that belongs to it."""
    if obstacle := why_it_stays([release]):
        raise BadInput(obstacle)
    uid, filed = str(release.uid), release.registrations.count()
    record(log, ReleaseDiscarded(uid, release.number, bool(release.opened_at), filed), by)
    Benchmark.objects.filter(current=release).update(current=None)
    _delete_with_dependants(Release.objects.filter(pk=release.pk))
    for folder in (f"custody/{uid}", f"public/{uid}"):
        transaction.on_commit(partial(_delete_folder, folder), robust=True)


def delete_benchmark(benchmark: Benchmark, by: User | None = None) -> None:
    """Delete a benchmark that no team has submitted to, with its labels. This frees its slug."""
    with writing(benchmark) as log:
        found = Benchmark.objects.filter(pk=benchmark.pk)
        if not found.exists():
            return  # a second click
        if obstacle := why_it_stays(benchmark.releases.all()):
            raise BadInput(f"{obstacle} It can be archived, which takes it out of the lists.")
        others = [person for person in people_of(benchmark) if person != by]
        mail.send(others, "benchmarks/deleted.txt", {"benchmark": benchmark})
        inputs = traces.inputs_digest(benchmark.releases.exclude(opened_at=None).first())
        for release in benchmark.releases.all():
            discard(log, release, by)
        record(log, traces.last_entry(benchmark, inputs), by)
        _delete_with_dependants(found)


def _delete_with_dependants(rows: QuerySet[Any]) -> None:
    """Delete the rows, and recursively any rows whose protected foreign keys refer to them.

    The models use PROTECT, so that no other code can delete a benchmark's records by a cascade.
    """
    try:
        rows.delete()
    except ProtectedError as error:
        dependants: dict[type[Model], list[object]] = {}
        for each in error.protected_objects:
            dependants.setdefault(type(each), []).append(each.pk)
        for model, pks in dependants.items():
            _delete_with_dependants(model._default_manager.filter(pk__in=pks))
        rows.delete()


def _delete_folder(folder: str) -> None:
    with suppress(FileNotFoundError):  # a draft has no files
        folders, names = default_storage.listdir(folder)
        for name in folders:
            _delete_folder(f"{folder}/{name}")
        for name in names:
            default_storage.delete(f"{folder}/{name}")
        default_storage.delete(folder)
