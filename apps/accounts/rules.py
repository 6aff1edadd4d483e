from apps.accounts.access import Visitor
from apps.accounts.models import Membership, Team
from apps.accounts.selectors import memberships


def is_member(user: Visitor, team: Team) -> bool:
    return user.is_authenticated and team.members.filter(pk=user.pk).exists()


def may_remove(user: Visitor, membership: Membership) -> bool:
    """Only the longest-standing member removes others, so a newcomer cannot take over a team."""
    return memberships(membership.team)[0].user == user
