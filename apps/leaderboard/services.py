"""Writes to the board, made under the benchmark's lock by the apps that hear from the custodian."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from django.db.models import QuerySet, Sum

from apps.audit.models import Entry
from apps.benchmarks.models import Entrant, Release
from apps.benchmarks.writing import revise
from apps.leaderboard.models import LeaderboardRow
from apps.submissions.models import Attempt
from emma.metrics import higher_is_better
from emma.stats.figures import Comparison, Figure
from emma.values import to_json

_IDS_IN_A_QUERY = 900


def new_row(
    release: Release,
    kind: LeaderboardRow.Kind,
    attempt: Attempt,
    figure: Figure | None,
    entry: Entry,
    *,
    looks: int,
    ranking_looks: int,
) -> LeaderboardRow:
    """An unsaved row for the attempt's team."""
    score = figure.score if figure else None
    return LeaderboardRow(
        release=release,
        entrant=attempt.entrant,
        kind=kind,
        attempt=attempt,
        attempt_uid=str(attempt.uid),
        score=score,
        disclosed=to_json(figure),
        looks=looks,
        ranking_looks=ranking_looks,
        unranked=score is None or is_unranked(attempt.entrant, release),
        sort_key=(-1 if higher_is_better(release.terms.spec) else 1) * (score or 0),
        pre_registered=attempt.registration_id is not None,
        predictions_hash=attempt.digest,
        release_hash=release.seal.commitment,
        scorer_version=attempt.scorer_version,
        entry=entry,
        entry_hash=entry.leaf_hash,
    )


def is_unranked(entrant: Entrant, release: Release) -> bool:
    if entrant.kind == Entrant.Kind.OPERATOR and release.operator_knows_labels:
        return True
    return entrant.kind == Entrant.Kind.BASELINE or bool(entrant.disqualified_for)


def replace_row(row: LeaderboardRow) -> None:
    old = LeaderboardRow.objects.filter(release=row.release, entrant=row.entrant, kind=row.kind)
    if kept := old.values_list("pk", "disputed").first():
        row.pk, row.disputed = kept
    row.save()


def unrank(entrant: Entrant) -> list[Release]:
    """Take away ranks that the team may no longer hold. Returns the releases whose board moved."""
    rows = entrant.rows.filter(unranked=False).select_related("release")
    lost = [row for row in rows if is_unranked(entrant, row.release)]
    entrant.rows.filter(pk__in=[row.pk for row in lost]).update(unranked=True, band=None)
    return list({row.release for row in lost})


@dataclass(frozen=True)
class Field:
    """What the custodian is asked to compare."""

    attempts: Sequence[str]  # behind the ranked rows, top first
    looks: int  # by all teams, on the rows that these figures come from
    baseline: str | None


def field_of(release: Release, kind: LeaderboardRow.Kind) -> Field:
    rows, uid = release.rows.filter(kind=kind, score__isnull=False), "attempt_uid"
    attempts = rows.filter(unranked=False).values_list(uid, flat=True)
    baselines = rows.filter(unranked=True, entrant__kind=Entrant.Kind.BASELINE)
    if kind == LeaderboardRow.Kind.TEST:
        looks = rows.count()
    else:
        looks = rows.aggregate(total=Sum("ranking_looks", default=0))["total"]
    return Field(list(attempts), looks, baselines.values_list(uid, flat=True).first())


def record_comparison(
    release: Release, kind: LeaderboardRow.Kind, attempts: Sequence[str], comparison: Comparison
) -> None:
    """Rows that have changed since the comparison keep no band until the next one."""
    bands = dict(zip(attempts, comparison.bands, strict=True))
    rows = release.rows.filter(kind=kind, unranked=False).order_by()
    moved = defaultdict(list)
    for pk, attempt, band in rows.values_list("pk", "attempt_uid", "band"):
        if (new := bands.get(attempt)) != band:
            moved[new].append(pk)
    for new, pks in moved.items():
        _set_band(rows, pks, new)
    release.compared[kind] = to_json(msgspec.structs.replace(comparison, bands=()))
    release.save(update_fields=["compared"])
    revise(release.benchmark.log_id)


def _set_band(rows: QuerySet[LeaderboardRow], pks: list[int], band: int | None) -> None:
    for start in range(0, len(pks), _IDS_IN_A_QUERY):
        rows.filter(pk__in=pks[start : start + _IDS_IN_A_QUERY]).update(band=band)
