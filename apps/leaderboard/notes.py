"""What a reader should know about a team's row: merges, extra slots, names and corrections."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from django.db.models import Count
from django.template.defaultfilters import pluralize

from apps.benchmarks.models import Release
from apps.benchmarks.selectors import merges_in
from apps.benchmarks.templatetags.figures import score
from apps.leaderboard.standings import Standing
from emma.stats.figures import Figure


def notes_on(release: Release, rows: Sequence[Standing]) -> dict[int, list[str]]:
    """Return each team's notes, as they stood at close if the release has closed."""
    notes, ids = defaultdict(list), [row.entrant for row in rows]
    teams = release.benchmark.entrants
    for entrant, merged in merged_names(release, rows).items():
        notes[entrant].append(f"merged with {', '.join(merged)}")
    for entrant, count in extra_slots(release).items():
        notes[entrant].append(f"{count} extra slot{pluralize(count)}")
    names_shown = {row.entrant: row.team for row in rows}
    for team in teams.filter(pk__in=ids, former_names__isnull=False):
        shown = names_shown[team.pk]
        if not release.closed_at and (first := team.name_at(release.created_at)) != shown:
            notes[team.pk].append(f"formerly {first}")
    for entrant, figure in corrected_scores(release, ids):
        notes[entrant].append(f"corrected score {score(figure) if figure else 'undefined'}")
    return notes


def merged_names(release: Release, rows: Sequence[Standing]) -> dict[int, tuple[str, ...]]:
    """The names of the teams that were merged into each of these."""
    absorbed = _absorbed(release)
    if not absorbed:
        return {}
    merged = {row.entrant: uids for row in rows if (uids := absorbed.get(str(row.team_id)))}
    teams = release.benchmark.entrants.filter(uid__in=list(chain(*merged.values())))
    names = {
        str(team.uid): team.name_at(release.closed_at) if release.closed_at else team.name
        for team in teams
    }
    return {entrant: tuple(names[uid] for uid in uids) for entrant, uids in merged.items()}


def extra_slots(release: Release) -> dict[int, int]:
    return dict(release.grants.values_list("entrant").annotate(Count("pk")))


def corrected_scores(release: Release, entrants: Sequence[int]) -> list[tuple[int, Figure | None]]:
    """The scores that the last correction after close gave these teams."""
    last = release.corrections.filter(after_close=True).last() if release.is_closed else None
    if last is None:
        return []
    teams = last.teams.filter(entrant__in=entrants).exclude(entry=None).select_related("entry")
    return [(team.entrant_id, team.final) for team in teams]


def _absorbed(release: Release) -> dict[str, list[str]]:
    """Map each team's id to those of the teams that were merged into it."""
    absorbed: dict[str, list[str]] = defaultdict(list)
    for entry, merge in merges_in(release.benchmark):
        if release.closed_at is None or entry.time <= release.closed_at:
            absorbed[merge.into] += [merge.team, *absorbed.pop(merge.team, ())]
    return absorbed
