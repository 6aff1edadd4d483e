"""Which team a person acts for on a page, before `enter` makes that binding."""

from collections.abc import Sequence
from dataclasses import dataclass

from apps.accounts.models import Team, User, fold
from apps.benchmarks.models import Access, Benchmark, Entrant
from apps.benchmarks.selectors import own_entrant


@dataclass(frozen=True)
class Side:
    team: Team | None  # None until they have a team that may enter, and have chosen it
    entrant: Entrant | None  # None until that team's first action here
    others: Sequence[Team]  # that they could still act for


def side_of(user: User, benchmark: Benchmark, team_name: str = "") -> Side:
    entered = {
        entrant.team_id: entrant.merged_into or entrant
        for entrant in benchmark.entrants.filter(team__members=user).select_related("merged_into")
    }
    teams = [t for t in user.teams.all() if benchmark.access == Access.PUBLIC or t.pk in entered]
    own = own_entrant(user, benchmark)
    usual = [team for team in teams if own and entered.get(team.pk) == own]
    if usual and user.seats.filter(benchmark=benchmark).exists():
        return Side(usual[0], own, ())  # one person competes in one team
    named = [team for team in teams if team.folded_name == fold(team_name)]
    chosen = next(iter(named or usual or (teams if len(teams) == 1 else [])), None)
    others = [team for team in teams if team != chosen]
    return Side(chosen, entered.get(chosen.pk) if chosen else None, others)
