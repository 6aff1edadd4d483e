"""The demo's accounts and teams, and the things that they do."""

import secrets

from allauth.account.models import EmailAddress
from django.utils.text import slugify

from apps.accounts.models import User
from apps.accounts.services import create_team
from apps.benchmarks.models import Benchmark, Release
from apps.benchmarks.services.entrants import enter
from apps.preregistration.models import PreRegistration
from apps.preregistration.services import decide, register
from apps.scoring.worker import work
from apps.submissions.models import Attempt
from apps.submissions.server import Accepted, ScoringServer
from apps.submissions.services import promote

OPERATOR = "demo-operator"
HOUSE, IMPROVERS, REROLLERS = "House Model", "Steady Improvers", "Re-rollers"


def free_address(slug: str) -> str:
    """Return the slug, with a prefix if the installation already has a benchmark of that name."""
    return f"demo-{slug}" if Benchmark.objects.filter(slug=slug).exists() else slug


class Cast:
    """Creates the demo's accounts and teams, and acts in their names."""

    def __init__(self) -> None:
        self.accounts: list[tuple[str, str, str]] = []
        self.operator = self._account("Operator", OPERATOR, is_operator=True)
        self.steward = self._account("Co-steward", "demo-steward")
        self._members = {
            HOUSE: self.operator,
            IMPROVERS: self._account("Submitter", "demo-submitter"),
        }
        for team, user in self._members.items():
            create_team(team, user, made_by_host=True)

    def member_of(self, team: str) -> User:
        if team not in self._members:
            self._members[team] = User.objects.create_user(f"demo-{slugify(team)}")
            create_team(team, self._members[team], made_by_host=True)
        return self._members[team]

    def register(self, team: str, release: Release, **content: str) -> PreRegistration:
        user = self.member_of(team)
        return register(PreRegistration(**content), release, enter(user, release.benchmark), user)

    def approve(self, record: PreRegistration) -> str:
        decide(record, steward=self.steward, seen_hash=record.content_hash, approve=True)
        return str(record.uid)

    def submit(self, team: str, release: Release, file: bytes, **details: str) -> Attempt:
        user = self.member_of(team)
        outcome = ScoringServer(release).submit(enter(user, release.benchmark), file, details, user)
        if not isinstance(outcome, Accepted):
            raise RuntimeError(f"The demo's own upload was refused: {outcome.detail}")
        work()
        outcome.attempt.refresh_from_db()
        return outcome.attempt

    def promote_best(self, team: str, release: Release, count: int) -> None:
        """Promote the team's attempts with the highest validation scores."""
        scored = release.attempts.filter(entrant__name=team, score__isnull=False, promoted=False)
        for attempt in scored.order_by("-score", "-number")[:count]:
            promote(attempt, self.member_of(team))
        work()

    def _account(self, role: str, username: str, **fields: bool) -> User:
        password = secrets.token_urlsafe(12)
        self.accounts.append((role, username, password))
        user = User.objects.create_user(username, None, password, **fields)
        # With a mail server, nobody can sign in without a verified address.
        EmailAddress.objects.create(user=user, email=f"{username}@demo.invalid", verified=True)
        return user
