from apps.accounts.access import Visitor
from apps.benchmarks.rules import speaks_for, stewards
from apps.preregistration.models import PreRegistration


def may_decide(user: Visitor, record: PreRegistration) -> bool:
    """Nobody approves their own."""
    own = record.author_id == user.pk or speaks_for(user, record.entrant)
    return stewards(user, record.release.benchmark) and not own
