"""Drafts, seals and opens a release. Closing and rotation are in `apps.stewardship`."""

import uuid

from django.utils import timezone

from apps.accounts.models import User
from apps.audit.models import Entry, Log
from apps.benchmarks.custody import embedded, files, held, public_name
from apps.benchmarks.downloads import own_files
from apps.benchmarks.models import Benchmark, Custody, Release, Stage
from apps.benchmarks.services import traces
from apps.benchmarks.writing import record, record_signed, writing, writing_to
from emma.custody.statements import PublishedFiles, Signed
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.errors import BadInput
from emma.formats.sample import INPUTS_FILE
from emma.ledger.events.oversight import LooksImported
from emma.ledger.events.releases import (
    OpeningRequested,
    ReleaseDrafted,
    ReleaseSealed,
    ReleaseSuperseded,
    RowsReused,
)
from emma.terms import Terms
from emma.values import to_json


def seal_in_house(source: Dataset | Generated, terms: Terms) -> Signed[ReleaseSealed]:
    return embedded().seal(str(uuid.uuid4()), source, terms)


def draft_release(
    benchmark: Benchmark,
    custody: Custody,
    uid: str | None = None,
    *,
    cause: str = "",
    by: User | None = None,
) -> Release:
    with writing(benchmark) as log:
        number = benchmark.releases.count() + 1
        release = Release.objects.create(
            uid=uuid.UUID(uid) if uid else uuid.uuid4(),
            benchmark=benchmark,
            number=number,
            custody=custody,
        )
        record(log, ReleaseDrafted(str(release.uid), number, custody.value, cause), by)
    return release


def record_seal(release: Release, signed: Signed[ReleaseSealed]) -> Release:
    with writing_to(release) as (log, release):
        expect(release, Stage.DRAFT)
        record_signed(log, signed)
        release.sealed, release.stage = to_json(signed.statement), Stage.SEALED
        release.save(update_fields=["sealed", "stage"])
    return release


def record_past(
    log: Log, release: Release, past: RowsReused | LooksImported, by: User | None
) -> Entry:
    """Log that the release's rows were used before, so its reserve gives no test score."""
    release.has_a_past = True
    release.save(update_fields=["has_a_past"])
    return record(log, past, by)


def open_release(release: Release, by: User | None = None) -> Release:
    """Publish the release's files and start taking uploads.

    Under co-steward custody, the release stays `opening` until the co-steward answers.
    """
    expect(release, Stage.SEALED)
    opening = held(release).open() if release.custody == Custody.OPERATOR else None
    with writing_to(release) as (log, release):
        expect(release, Stage.SEALED)
        if obstacle := why_it_cannot_open(release):
            raise BadInput(obstacle)
        entry = record(log, OpeningRequested(str(release.uid)), by)
        release.stage, release.unsealed_index = Stage.OPENING, entry.index
        release.save(update_fields=["stage", "unsealed_index"])
        return record_opening(release, opening) if opening else release


def why_it_cannot_open(release: Release) -> str | None:
    last = release.benchmark.releases.filter(number__lt=release.number).first()
    if last and not last.is_closed:
        return "Close the current release before opening the next."
    if release.deadline and release.deadline <= timezone.now():
        return "The deadline has passed. Move it before opening the release."
    return why_inputs_lack(release)


def why_inputs_lack(release: Release) -> str | None:
    """Return an error message if this release has only ids, but the previous one had inputs."""
    last = release.benchmark.releases.filter(number__lt=release.number).first()
    has_files = release.files.keys() - release.practice_files.keys()
    if not (last and release.sealed and release.seal.ids_only) or has_files:
        return None
    others = {*own_files(last), *last.practice_files} - {INPUTS_FILE}
    if had := sorted(last.files.keys() - others):
        return (
            f"{last} published {', '.join(had[:3])}, but {str(release).lower()} has only ids. "
            "Seal it with its inputs, or add them under Manage → Files during its window."
        )
    return None


def record_opening(release: Release, opening: PublishedFiles) -> Release:
    with writing_to(release) as (log, release):
        expect(release, Stage.OPENING)
        for name, content in opening.files.items():
            files.write(public_name(release, name), content)
            release.files[name] = len(content)
        record_signed(log, opening.signed)
        release.stage, release.opened_at = Stage.OPEN, log.now
        release.save(update_fields=["stage", "opened_at", "files"])
        traces.note_inputs(log, release)
        benchmark = release.benchmark
        for old in benchmark.releases.filter(stage=Stage.CLOSED):
            record(log, ReleaseSuperseded(str(old.uid), str(release.uid)))
            old.stage = Stage.SUPERSEDED
            old.save(update_fields=["stage"])
        benchmark.current = release
        benchmark.save(update_fields=["current"])
    return release


def expect(release: Release, stage: Stage) -> None:
    if release.stage != stage:
        raise BadInput(f"{release} is {release.stage}, not {stage}.")
