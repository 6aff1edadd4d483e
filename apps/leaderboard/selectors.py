"""Reads for the public pages. The board's own rows are in `standings`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, cast
from uuid import UUID

from django.contrib.auth.models import AnonymousUser
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import Http404
from django.shortcuts import get_object_or_404

from apps.accounts.access import Visitor
from apps.audit.models import Entry
from apps.benchmarks.models import Benchmark, Entrant, Release
from apps.benchmarks.rules import stewards
from apps.benchmarks.selectors import get_benchmark, get_release, visible_benchmarks
from apps.leaderboard.models import LeaderboardRow, score_kind
from apps.leaderboard.standings import Board, Kind, read_figure, rows_of
from apps.submissions.lost import lost_finals
from apps.submissions.models import Status
from emma.ledger.board import BoardRow
from emma.ledger.board import Kind as ExportedKind
from emma.ledger.entries import event_type
from emma.ledger.events.governance import BenchmarkChanged, DeadlineSet, PolicyChanged
from emma.ledger.events.releases import RowsReused
from emma.metrics import higher_is_better
from emma.stats.wear import Wear, wear

# Drift is measured on the teams with most looks. Choosing by score would favour lucky teams.
_BUSIEST_TEAMS = 50
_CHANGES_SHOWN = 5
# Ways of admitting known people, which the operator could as well do by hand.
_ADMITTING = {"class_list", "admitted_domains", "admits_single_sign_on"}
_NOT_RULES = {"title", "description", "downloads", "archived", *_ADMITTING}


def awaiting_lost_finals(release: Release) -> list[str]:
    """Name the teams that have no test score because storage lost their final entry."""
    if not (release.closed_at and (lost := lost_finals(release))):
        return []
    scored = release.rows.filter(kind=LeaderboardRow.Kind.TEST).values("entrant")
    attempts = release.attempts.filter(uid__in=lost).exclude(entrant__in=scored)
    teams = {attempt.entrant for attempt in attempts.select_related("entrant")}
    return sorted(team.name_at(release.closed_at) for team in teams)


def get_ranked(user: Visitor, slug: str, number: int | None = None) -> Release:
    """A release that has a board."""
    release = get_release(user, slug, number)
    if not release.benchmark.kind.has_board:
        raise Http404
    return release


def get_readable_rows(user: Visitor, slug: str) -> Benchmark:
    """Return a benchmark whose board rows the user may read, or raise 404.

    Only a co-steward may read the rows of a hold-out, which has no public board.
    """
    benchmark = get_benchmark(user, slug)
    if not benchmark.kind.has_board and not stewards(user, benchmark):
        raise Http404
    return benchmark


def get_embeddable(user: Visitor, slug: str, number: int | None = None) -> Release:
    """Return a release for the embedded board, as an anonymous visitor may see it, or raise 404.

    Any site may frame that page, so the signed-in user is ignored.
    """
    return get_ranked(AnonymousUser(), slug, number)


def get_team(user: Visitor, slug: str, uid: UUID) -> Entrant:
    return get_object_or_404(get_benchmark(user, slug).entrants, uid=uid)


def listed(user: Visitor, words: str) -> QuerySet[Benchmark]:
    teams = Entrant.objects.filter(benchmark=OuterRef("pk"), merged_into=None)
    teams = teams.exclude(kind=Entrant.Kind.BASELINE)
    count = teams.values("benchmark").annotate(count=Count("pk")).values("count")
    found = visible_benchmarks(user).select_related("current").annotate(teams=Subquery(count))
    found = found.filter(archived=False)
    for word in words.split()[:10]:
        found = found.filter(
            Q(title__icontains=word) | Q(slug__icontains=word) | Q(description__icontains=word)
        )
    return found.order_by("-created_at", "-pk")


def wear_of(release: Release, shown: Board | None = None) -> Wear:
    """How worn a sealed release is. Pass the board that is being shown, to save a query."""
    figures = (map(read_figure, pair) for pair in _busiest(release))
    # Where there is a board, each team that has looked has a row, which is quicker to count.
    looks = (shown if shown and shown.kind == Kind.BOARD else Board(release, Kind.BOARD)).looks
    return wear(
        looks or release.attempts.filter(status=Status.SCORED, late=False).count(),
        release.seal.part_rows[0],
        [(validation, board) for validation, board in figures if validation and board],
        higher_is_better(release.terms.spec),
    )


def _busiest(release: Release) -> QuerySet[LeaderboardRow, Any]:
    """Return the validation and board scores of the teams with the most looks."""
    rows = rows_of(release, Kind.BOARD).order_by("-looks", "-pk")[:_BUSIEST_TEAMS]
    found = LeaderboardRow.objects.filter(pk__in=rows.values("pk")).order_by()
    return found.values_list("attempt__disclosed", "disclosed")


def policy_of(release: Release) -> tuple[PolicyChanged, list[Entry]]:
    """Return the release's latest cap and budget, and the latest changes while it was open."""
    entries = sorted(_rule_entries(release.benchmark.log_id), key=lambda entry: -entry.index)
    if release.closed_at:
        entries = [entry for entry in entries if entry.time <= release.closed_at]
    # There is always one, because creating a benchmark logs its caps.
    policy = next(e.event for e in entries if isinstance(e.event, PolicyChanged))
    if (opened := release.unsealed_index) is None:
        return policy, []
    changes, shown = [], Counter[str]()
    for entry in entries:
        if entry.index > opened and shown[entry.type] < _CHANGES_SHOWN and _changes_rules(entry):
            changes.append(entry)
            shown[entry.type] += 1
    return policy, changes


def _rule_entries(log: int) -> QuerySet[Entry]:
    """Return the entries that changed a rule. Sorting them in SQL would scan the whole log."""
    types = [event_type(each) for each in (PolicyChanged, DeadlineSet, BenchmarkChanged)]
    return Entry.objects.filter(log=log, type__in=types)


def _changes_rules(entry: Entry) -> bool:
    edit = entry.event
    return not isinstance(edit, BenchmarkChanged) or bool(set(edit.fields) - _NOT_RULES)


def reused_rows(release: Release) -> int:
    """Count the rows of earlier releases that the operator allowed into this one."""
    if release.number == 1:
        return 0
    entries = Entry.objects.filter(log=release.benchmark.log_id, type=event_type(RowsReused))
    reuses = (entry.event for entry in entries)
    return sum(
        e.rows for e in reuses if isinstance(e, RowsReused) and e.release == str(release.uid)
    )


def exported_rows(benchmark: Benchmark) -> Iterator[BoardRow]:
    """Every release's rows as its boards show them, for `emma verify` to compare with the log."""
    for release in benchmark.releases.order_by("number"):
        for kind in Kind:
            board = Board(release, kind)
            entries = dict(board.rows.values_list("entrant", "entry__index"))
            called = cast(ExportedKind, score_kind(release, kind))
            for row in board[:] if entries else ():
                yield BoardRow(
                    str(release.uid),
                    str(row.team_id),
                    row.team,
                    called,
                    row.figure.score if row.figure else None,
                    row.figure.interval if row.figure else None,
                    row.looks,
                    row.ranking_looks,
                    entries.get(row.entrant, 0),  # a row that is newer makes the export start again
                    row.rank,
                )
