"""Writes the board's rows and bands. Callers hold the benchmark's lock."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec
from django.db.models import Case, IntegerField, When
from django.db.models.functions import Cast

from apps.audit.models import Entry
from apps.benchmarks.models import Entrant, Release
from apps.benchmarks.writing import revise
from apps.leaderboard.models import LeaderboardRow
from apps.submissions.models import Attempt
from emma import rules
from emma.stats.figures import Comparison, Figure
from emma.values import to_json

_ROWS_IN_A_QUERY = 300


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
        sort_key=0 if score is None else rules.sort_key(release.terms.spec, score),
        pre_registered=attempt.registration_id is not None,
        predictions_hash=attempt.digest,
        release_hash=release.seal.commitment,
        scorer_version=attempt.scorer_version,
        entry=entry,
        entry_hash=entry.leaf_hash,
    )


def is_unranked(entrant: Entrant, release: Release) -> bool:
    return not rules.has_rank(entrant.state, operator_knows_labels=release.operator_knows_labels)


def replace_row(row: LeaderboardRow) -> None:
    """Save a row in place of the team's earlier one. A disputed row stays so, with no rank."""
    key = ["release", "entrant", "kind"]
    kept = {"id", "disputed", "unranked", *key}
    names = {field.name for field in LeaderboardRow._meta.fields} - kept
    LeaderboardRow.objects.bulk_create(
        [row], update_conflicts=True, unique_fields=key, update_fields=sorted(names)
    )


def unrank(entrant: Entrant) -> list[Release]:
    """Remove the ranks that a team may no longer hold, and return the releases affected."""
    rows = entrant.rows.filter(unranked=False).select_related("release")
    lost = [row for row in rows if is_unranked(entrant, row.release)]
    entrant.rows.filter(pk__in=[row.pk for row in lost]).update(unranked=True, band=None)
    return list({row.release for row in lost})


@dataclass(frozen=True)
class Lineup:
    """The rows that the custodian is asked to compare."""

    attempts: Sequence[str]  # behind the ranked rows, top first
    looks: int  # by all teams, on the rows that these figures come from
    baseline: str | None
    bands: Mapping[str, tuple[int, int | None]]  # each attempt's row, and that row's present band


def lineup_of(release: Release, kind: LeaderboardRow.Kind) -> Lineup:
    rows = release.rows.filter(kind=kind, score__isnull=False)
    columns = "pk", "attempt_uid", "band", "unranked", "ranking_looks", "entrant__kind"
    bands, looks, baseline = {}, 0, None
    for pk, attempt, band, unranked, ranking_looks, team_kind in rows.values_list(*columns):
        looks += 1 if kind == LeaderboardRow.Kind.TEST else ranking_looks
        if not unranked:
            bands[attempt] = pk, band
        elif team_kind == Entrant.Kind.BASELINE:
            baseline = baseline or attempt
    return Lineup(list(bands), looks, baseline, bands)


def record_comparison(
    release: Release,
    kind: LeaderboardRow.Kind,
    lineup: Lineup,
    attempts: Sequence[str],
    comparison: Comparison,
) -> None:
    """Give the lineup's rows their new bands. A row that was not compared has none for now."""
    bands = dict(zip(attempts, comparison.bands, strict=True))
    moved = [attempt for attempt, (_, band) in lineup.bands.items() if bands.get(attempt) != band]
    for start in range(0, len(moved), _ROWS_IN_A_QUERY):
        some = {lineup.bands[each][0]: each for each in moved[start : start + _ROWS_IN_A_QUERY]}
        by_band = defaultdict(list)
        for pk, attempt in some.items():
            by_band[bands.get(attempt)].append(pk)
        new = Case(*(When(pk__in=pks, then=band) for band, pks in by_band.items() if band))
        # A row may have changed since the lineup was read. It then waits for the next comparison.
        rows = LeaderboardRow.objects.filter(pk__in=some, attempt_uid__in=some.values())
        rows.filter(unranked=False).update(band=Cast(new, IntegerField()))
    summary = to_json(msgspec.structs.replace(comparison, bands=()))
    if release.compared.get(kind) != summary:
        release.compared[kind] = summary
        release.save(update_fields=["compared"])
    revise(release.benchmark.log_id)
