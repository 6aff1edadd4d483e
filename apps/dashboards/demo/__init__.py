"""Fills an installation with demo benchmarks, through the same services that users call."""

from django.db import transaction

from apps.accounts.models import User
from apps.dashboards.demo import digits, numerals, radio
from apps.dashboards.demo.cast import OPERATOR, Cast


@transaction.atomic
def fill() -> list[tuple[str, str, str]]:
    """Make the demo, and return each account's role, username and password.

    If the demo exists already, do nothing and return an empty list.
    """
    if User.objects.filter(username=OPERATOR).exists():
        return []
    cast = Cast()
    digits.play(cast)
    numerals.play(cast)
    radio.play(cast)
    return cast.accounts
