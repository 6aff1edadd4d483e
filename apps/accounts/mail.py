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
    send_each(template, [(recipients, context)])


def send_each(
    template: str, messages: Iterable[tuple[Iterable[User | str], Mapping[str, Any]]]
) -> None:
    """As `send`, for many groups of recipients that each have their own context."""
    render, emails = Engine.get_default().get_template(template).render, []
    for recipients, context in messages:
        text = render(Context({"site_url": settings.EMMA_URL, **context}, autoescape=False))
        subject, _, body = text.strip().partition("\n")
        addresses = {each if isinstance(each, str) else each.email for each in recipients}
        emails += [(address, subject, body) for address in sorted(addresses - {""})]
    outbox.add_all(emails)
