"""A new release under a new secret takes the place of the current one.

`rotate` drafts and seals it in one transaction, and gives the old release a deadline. Every later
step is read off the database and checked again under the lock, so any worker may take it.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import F, QuerySet
from msgspec.structs import replace

from apps.accounts import mail
from apps.accounts.models import User
from apps.audit.clock import steady_now
from apps.benchmarks.custody import embedded, held
from apps.benchmarks.deadlines import Deadline
from apps.benchmarks.labelled import read_new_rows
from apps.benchmarks.models import Benchmark, Custody, Release, Stage
from apps.benchmarks.people import people_of
from apps.benchmarks.selectors import current_release
from apps.benchmarks.services import publishing, releases
from apps.benchmarks.services.settings import set_deadline
from apps.benchmarks.services.starting_again import discard
from apps.benchmarks.writing import record_signed, writing_to
from apps.stewardship.closing import close_release
from apps.stewardship.models import Rotation, Schedule
from apps.stewardship.selectors import published_secrets
from emma.advice import advise
from emma.advice.inputs import with_inputs
from emma.advice.leaks import leak_warnings
from emma.advice.publishing import Findings
from emma.custody import publication
from emma.custody.checks import check_overlap
from emma.custody.custodian import check_source
from emma.custody.statements import Signed
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.errors import BadInput, Problem
from emma.formats.plan import LabelPlan
from emma.formats.sample import INPUTS_FILE
from emma.ledger.entries import event_type
from emma.ledger.events.governance import DeadlineSet
from emma.ledger.events.releases import ReleaseSealed, RowsReused, SecretPublished
from emma.spec import Scorer
from emma.values import from_json

USUAL_WINDOW_DAYS, LONGEST_WINDOW_DAYS = 7, 365


@dataclass(frozen=True, repr=False)
class NewRows:
    labels: bytes
    inputs: tuple[str, bytes] | None = None  # a file's name and content
    allow_overlap: bool = False
    allow_unchecked: bool = False
    # Shows each warning about the rows. Without it, warnings of a leak must be confirmed.
    warn: Callable[[Problem], None] | None = None
    scorer: Scorer | None = None  # in place of the current release's metric


@dataclass(frozen=True)
class _Sealed:
    signed: Signed[ReleaseSealed]
    reused: int = 0
    downloads: dict[str, bytes] = field(default_factory=dict)


def why_no_rotation(current: Release) -> str | None:
    if following := current.benchmark.releases.filter(number__gt=current.number).first():
        return f"{following} is on its way already."
    if current.opened_at is None:
        return f"{current} has not opened yet, so there is nothing to rotate."
    return None


def usual_window(benchmark: Benchmark) -> int:
    """Return the default days for pre-registration. A private hold-out needs none."""
    if schedule := Schedule.objects.filter(benchmark=benchmark).first():
        return schedule.window_days
    return USUAL_WINDOW_DAYS if benchmark.kind.takes_registrations else 0


def rotate(
    benchmark: Benchmark,
    rows: NewRows | None = None,
    *,
    cause: Rotation.Cause = Rotation.Cause.NEW_ROWS,
    window_days: int | None = None,
    by: User | None = None,
) -> Release:
    """Seal the next release, or draft it for the co-steward to seal.

    It opens after `window_days`, the time that teams have to pre-register.
    """
    old = current_release(benchmark)
    window = usual_window(benchmark) if window_days is None else window_days
    if not 0 <= window <= LONGEST_WINDOW_DAYS:
        raise BadInput(f"The window for pre-registration is 0 to {LONGEST_WINDOW_DAYS} days.")
    _check_rotatable(old)
    seen = publishing.checked_state(benchmark)
    sealed = _seal(old, rows)  # slow, so it is done before the lock is taken
    with writing_to(old) as (log, old):
        _check_rotatable(old)
        publishing.expect_state(benchmark, seen)
        uid = sealed.signed.statement.release if sealed else None
        custody, reused = Custody(old.custody), sealed.reused if sealed else 0
        new = releases.draft_release(old.benchmark, custody, uid, cause=cause.value, by=by)
        if sealed:
            new = releases.record_seal(new, sealed.signed)
            for name, content in sealed.downloads.items():
                new = publishing.attach_file(new, name, content, by)
        if not window and (obstacle := releases.why_inputs_lack(new)):
            raise BadInput(obstacle)
        opens_at = log.now + timedelta(days=window)
        Rotation.objects.create(release=new, cause=cause, opens_at=opens_at, reused_rows=reused)
        if old.stage == Stage.OPEN and not window:
            close_release(old, by)
        elif old.stage == Stage.OPEN and not (old.deadline and old.deadline <= opens_at):
            set_deadline(old, Deadline(opens_at, old.deadline_zone), by)
        if reused:
            releases.record_past(log, new, RowsReused(str(new.uid), reused), by)
        context = {"benchmark": old.benchmark, "old": old, "new": new, "window": window}
        mail.send(people_of(old.benchmark), "stewardship/rotating.txt", context)
    open_due(Release.objects.filter(pk=new.pk))
    return Release.objects.get(pk=new.pk)


def end_window(new: Release, by: User | None) -> None:
    """Close the current release now. The next one opens as soon as that is done."""
    with writing_to(new) as (log, new):
        if new.stage not in (Stage.DRAFT, Stage.SEALED) or not hasattr(new, "rotation"):
            raise BadInput(f"{new} has no window to end.")
        if obstacle := releases.why_inputs_lack(new):
            raise BadInput(obstacle)
        Rotation.objects.filter(release=new, opens_at__gt=log.now).update(opens_at=log.now)
        if (old := current_release(new.benchmark)).stage == Stage.OPEN:
            close_release(old, by)
    open_due(Release.objects.filter(pk=new.pk))


def cancel_rotation(new: Release, by: User | None) -> None:
    """Discard a next release that has not opened. The current one gets its own deadline back."""
    with writing_to(new) as (log, new):
        old = current_release(new.benchmark)
        if new == old:
            raise BadInput(f"{new} has taken over already, so there is no rotation to call off.")
        moved = old.stage == Stage.OPEN and old.deadline == new.rotation.opens_at
        mail.send(people_of(new.benchmark), "benchmarks/discarded.txt", {"release": new})
        discard(log, new, by)
        if moved:
            logged = log.entries.filter(type=event_type(DeadlineSet)).order_by("-index")
            events = (entry.event for entry in logged)
            own = [e for e in events if isinstance(e, DeadlineSet) and e.release == str(old.uid)]
            before = own[1].deadline if len(own) > 1 else None
            restored = Deadline(before, old.deadline_zone) if before and before > log.now else None
            set_deadline(old, restored, by)


def due_to_open(among: QuerySet[Release]) -> QuerySet[Release]:
    return among.filter(
        stage=Stage.SEALED,
        rotation__opens_at__lte=steady_now(),
        benchmark__current__stage=Stage.CLOSED,
        number__gt=F("benchmark__current__number"),
    )


def open_due(among: QuerySet[Release]) -> None:
    for release in due_to_open(among):
        with suppress(BadInput):  # another worker got there first
            releases.open_release(release)


def why_secret_is_withheld(release: Release) -> str | None:
    if not release.sealed:
        return f"{release} has no secret yet."
    return publication.why_secret_is_withheld(release.seal, closed=release.is_closed)


def publish_secret(release: Release) -> None:
    """Publish a closed release's secret, from which anyone can regenerate its labels."""
    if obstacle := why_secret_is_withheld(release):
        raise BadInput(obstacle)
    if release.custody != Custody.OPERATOR:
        raise BadInput("Only the co-steward has this secret, and `emma steward reveal` tells it.")
    custodian, uid = held(release), str(release.uid)
    with writing_to(release) as (log, release):
        if uid not in published_secrets(release.benchmark):
            record_signed(log, custodian.sign(SecretPublished(uid, custodian.secret.hex())))


def _check_rotatable(current: Release) -> None:
    if obstacle := why_no_rotation(current):
        raise BadInput(obstacle)


def _seal(old: Release, rows: NewRows | None) -> _Sealed | None:
    generator = old.seal.generator
    if rows and generator:
        raise BadInput("This benchmark's rows are generated from its secret, so it takes no file.")
    if old.custody == Custody.STEWARD:
        if rows:
            raise BadInput("The co-steward holds the labels. Give them the file, and rotate here.")
        return None
    if generator:
        return _Sealed(releases.seal_in_house(Generated(generator, old.seal.rows), old.terms))
    if rows is None:
        raise BadInput("This benchmark holds a labelled file, so rotating it needs new rows.")
    dataset, downloads = _read(old, rows)
    terms = replace(old.terms, spec=dataset.spec)
    check_source(dataset, terms.track)
    used = [release.seal for release in old.benchmark.releases.exclude(opened_at=None)]
    reused = check_overlap(embedded(), used, dataset, allow=rows.allow_overlap)
    findings = publishing.check_next_release(old.benchmark, dataset, terms.track, downloads)
    if rows.warn:
        for warning in advise(dataset, terms.split):
            rows.warn(warning)
    else:
        findings += Findings(unchecked=tuple(leak_warnings(dataset, terms.split)))
    findings.enforce(allow_unchecked=rows.allow_unchecked)
    return _Sealed(releases.seal_in_house(dataset, terms), reused, downloads)


def _read(old: Release, rows: NewRows) -> tuple[Dataset, dict[str, bytes]]:
    benchmark = old.benchmark
    dataset = read_new_rows(benchmark, rows.labels, rows.scorer)
    if rows.inputs:
        plan = from_json(benchmark.label_plan, LabelPlan) if benchmark.label_plan else LabelPlan(())
        return with_inputs(dataset, plan, old.terms.track, *rows.inputs)
    if dataset.features is None and INPUTS_FILE in old.files:
        raise BadInput(f"{old} published its inputs, so bring those of the new rows too.")
    return dataset, {}
