"""The verdict of a ship rule on a team's final entry."""

from dataclasses import dataclass
from functools import cached_property

from apps.benchmarks.models import Benchmark, Entrant, Release
from apps.leaderboard.models import LeaderboardRow
from apps.stewardship.models import Rotation
from apps.submissions.models import Attempt
from apps.submissions.states import final_of
from emma.metrics import higher_is_better, score_title
from emma.stats.figures import Figure
from emma.terms import Terms


def engineers_of(benchmark: Benchmark) -> Entrant | None:
    """Return the one team that a hold-out's engineers share, or None if nobody has entered."""
    return benchmark.entrants.filter(merged_into=None).first()


def follows_the_look(release: Release) -> bool:
    """Return whether this is a hold-out with a budget of one, which closes after that look."""
    return release.benchmark.kind.gives_verdict and release.benchmark.budget == 1


def rule_in_words(terms: Terms) -> str:
    if (rule := terms.ship_rule) is None:
        return ""
    side = "at least" if higher_is_better(terms.spec) else "at most"
    whole = ", and so is the whole of its 95% interval" if rule.whole_interval else ""
    subject = f"the final entry’s {score_title(terms.spec)} on the reserve"
    return f"Ship if {subject} is {side} {rule.threshold:.12g}{whole}. Otherwise stop."


@dataclass(frozen=True)
class HoldoutVerdict:
    """A team's final entry, its figure on the reserve, and whether that means ship or stop."""

    release: Release
    team: Entrant | None

    @property
    def rule(self) -> str:
        return rule_in_words(self.release.terms) if self.release.sealed else ""

    @cached_property
    def final(self) -> Attempt | None:
        found = final_of(self.release, self.team)
        return found.attempt if found else None

    @property
    def ship(self) -> bool | None:
        return self._row.ship if self._row else None

    @property
    def summary(self) -> str:
        """The verdict in one line, or nothing while there is none."""
        if self.ship is None or self.final is None:
            return ""
        model = f" ({self.final.model_name})" if self.final.model_name else ""
        return f"Verdict: {'ship' if self.ship else 'stop'}, on attempt {self.final.number}{model}."

    @property
    def figure(self) -> Figure | None:
        return self._row.figure if self._row else None

    @cached_property
    def self_reported(self) -> int:
        return self.release.earlier_looks.count()

    @cached_property
    def withdrawn(self) -> int:
        return self.release.withdrawn_looks.count()

    @cached_property
    def reused_rows(self) -> int:
        counts = Rotation.objects.filter(release=self.release).values_list("reused_rows", flat=True)
        return counts.first() or 0

    @property
    def kind(self) -> str:
        return self.release.reserve_kind

    @cached_property
    def _row(self) -> LeaderboardRow | None:
        return self.release.rows.filter(entrant=self.team, kind=LeaderboardRow.Kind.TEST).first()


def holdout_verdict(release: Release) -> HoldoutVerdict:
    return HoldoutVerdict(release, engineers_of(release.benchmark))
