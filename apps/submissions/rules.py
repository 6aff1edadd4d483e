from apps.accounts.access import Visitor
from apps.benchmarks.rules import oversees, speaks_for
from apps.leaderboard.models import Attempt


def owns(user: Visitor, attempt: Attempt) -> bool:
    return speaks_for(user, attempt.entrant)


def may_follow(user: Visitor, attempt: Attempt) -> bool:
    return owns(user, attempt) or oversees(user, attempt.release.benchmark)
