"""When the co-steward's machine was last heard from, and what waits for it."""

from collections.abc import Mapping
from uuid import UUID

from apps.audit import services as audit
from apps.benchmarks.models import Benchmark, Custody, Release, Stage
from apps.benchmarks.writing import writing
from apps.submissions.models import Attempt, Status
from apps.submissions.waiting import silence
from emma.errors import BadInput


def waiting_reason(release: Release) -> str | None:
    """Why the release cannot move on just now, if that is for its co-steward to mend."""
    if release.custody != Custody.STEWARD or release.is_closed:
        return None
    if release.stage == Stage.DRAFT:
        return "This release waits for the co-steward to seal it, with `emma steward seal`."
    if away := silence(release):
        return away
    unconfirmed = release.registrations.filter(
        sign_off__approved=True, sign_off__confirmed=False, withdrawn_at=None
    )
    if release.stage == Stage.OPENING and unconfirmed.exists():
        return "Opening waits until the co-steward confirms the sign-offs on their own machine."
    return None


def record_presence(benchmark: Benchmark, waits: Mapping[UUID, str]) -> None:
    """Note the worker's call, and tell each attempt that it holds back why."""
    held = benchmark.releases.filter(custody=Custody.STEWARD)
    with writing(benchmark) as log:
        held.update(custodian_seen_at=log.now)
        pending = Attempt.objects.filter(
            release__in=held.filter(stage__in=[Stage.OPEN, Stage.CLOSING]), status=Status.PENDING
        )
        changed = [
            Attempt(pk=pk, detail=waits.get(uid, ""))
            for pk, uid, detail in pending.values_list("pk", "uid", "detail")
            if detail != waits.get(uid, "")
        ]
        Attempt.objects.bulk_update(changed, ["detail"], batch_size=200)


def record_cosignature(benchmark: Benchmark, note: str, key: str) -> None:
    """Only the word of a key that sealed a release here is worth keeping."""
    if not benchmark.releases.filter(custody=Custody.STEWARD, sealed__signing_key=key).exists():
        raise BadInput("No release of this benchmark is sealed with that key.")
    audit.cosign(benchmark.log, note, key)
