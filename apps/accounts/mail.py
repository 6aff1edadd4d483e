"""Plain-text email. It is sent only if the current transaction commits."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.conf import settings
from django.template import Context, Engine

from apps.accounts import outbox
from apps.accounts.models import User


def send(recipients: Iterable[User | str], template: str, context: Mapping[str, Any]) -> None:
    """Send an email from a template whose first line is the subject.

    Nothing is escaped, and `site_url` is set. Each recipient gets a message of their own, so that
    none learns another's address.
    """
    values = Context({"site_url": settings.EMMA_URL, **context}, autoescape=False)
    text = Engine.get_default().get_template(template).render(values)
    subject, _, body = text.strip().partition("\n")
    addresses = {each if isinstance(each, str) else each.email for each in recipients}
    for address in sorted(addresses - {""}):
        outbox.add(address, subject, body)
