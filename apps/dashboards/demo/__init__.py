"""A filled installation to look around in, made through the same services as any other."""

from django.db import transaction

from apps.accounts.models import User
from apps.dashboards.demo import digits, radio
from apps.dashboards.demo.cast import OPERATOR, Cast


@transaction.atomic
def fill() -> list[tuple[str, str, str]]:
    """Each account's role, username and password; nothing if the demo is there already."""
    if User.objects.filter(username=OPERATOR).exists():
        return []
    cast = Cast()
    digits.play(cast)
    radio.play(cast)
    return cast.accounts
