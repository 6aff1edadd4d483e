from apps.accounts.access import Visitor
from apps.benchmarks.rules import speaks_for, stewards
from apps.preregistration.models import PreRegistration


def owns(user: Visitor, record: PreRegistration) -> bool:
    return speaks_for(user, record.entrant)


def may_decide(user: Visitor, record: PreRegistration) -> bool:
    """Nobody approves their own."""
    own = record.author_id == user.pk or owns(user, record)
    return stewards(user, record.release.benchmark) and not own
