"""What waits for `emma steward confirm`. The answers stay on the co-steward's own machine."""

from collections.abc import Sequence

from apps.audit.models import Entry
from apps.benchmarks.models import Benchmark, Custody, Release
from apps.preregistration.selectors import BEFORE_OPENING
from apps.stewardship.models import WorkerReport
from emma.ledger.entries import event_type
from emma.ledger.events import Event
from emma.ledger.events.governance import SlotGranted
from emma.ledger.events.oversight import AppealDecided
from emma.ledger.events.registrations import RegistrationDecided

_ALWAYS_ASKED = [
    event_type(RegistrationDecided),
    event_type(AppealDecided),
    event_type(SlotGranted),
]


def record_report(benchmark: Benchmark, checked: int, questions: Sequence[int]) -> None:
    found = {"checked": checked, "questions": list(questions)}
    WorkerReport.objects.update_or_create(benchmark=benchmark, defaults=found)


def to_confirm(benchmark: Benchmark) -> list[Entry]:
    """Return the log entries that wait for `emma steward confirm`.

    They are those that the worker last reported, and newer ones of a kind that always needs it.
    """
    held = benchmark.releases.filter(custody=Custody.STEWARD).defer("sealed")
    live = [each for each in held if not each.is_closed]
    if not held:
        return []
    report = WorkerReport.objects.filter(benchmark=benchmark).first() or WorkerReport()
    entries = Entry.objects.filter(log=benchmark.log_id).order_by("index")
    later = entries.filter(index__gte=report.checked, type__in=_ALWAYS_ASKED)
    sure = [entry for entry in later if any(_is_asked(entry.event, each) for each in live)]
    return [*entries.filter(index__in=report.questions), *sure]


def _is_asked(event: Event, release: Release) -> bool:
    match event:
        case RegistrationDecided(approved=True) if release.stage in BEFORE_OPENING:
            return release.registrations.filter(uid=event.registration, withdrawn_at=None).exists()
        case AppealDecided(upheld=True) | SlotGranted():
            return event.release == str(release.uid)
    return False
