"""Plain-text email, sent after the current transaction commits."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.conf import settings
from django.db import transaction
from django.template import Context, Engine
from kombu.exceptions import OperationalError

from apps.accounts.models import User
from apps.accounts.tasks import deliver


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
        send_text(address, subject, body)


def send_text(address: str, subject: str, body: str) -> None:
    message = (address, " ".join(subject.split()), body.strip() + "\n")

    def enqueue() -> None:
        try:
            deliver.delay(*message)
        except OperationalError:  # the broker is away, and no sweep would find this message
            deliver(*message)

    transaction.on_commit(enqueue, robust=True)
