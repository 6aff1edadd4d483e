from apps.accounts.access import Visitor
from apps.accounts.models import Membership, Team
from apps.accounts.selectors import memberships


def is_member(user: Visitor, team: Team) -> bool:
    return user.is_authenticated and team.members.filter(pk=user.pk).exists()


def leads(user: Visitor, team: Team) -> bool:
    """The longest-standing member has the last word, so a newcomer cannot take over a team."""
    first = memberships(team).first()
    return first is not None and first.user == user


def may_remove(user: Visitor, membership: Membership) -> bool:
    return leads(user, membership.team)
