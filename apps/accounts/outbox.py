"""Email waits in the database until the mail server takes it, so that an outage loses none."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from datetime import timedelta
from smtplib import (
    SMTPDataError,
    SMTPNotSupportedError,
    SMTPRecipientsRefused,
    SMTPResponseException,
)

from celery import current_app
from cryptography.fernet import InvalidToken, MultiFernet
from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import QuerySet

from apps.accounts.models import OutgoingEmail
from apps.audit import keys
from apps.audit.clock import steady_now

RETRY_FOR = timedelta(days=3)  # as long as a link to reset a password works
LISTED_FOR = timedelta(days=30)
LONGEST_WAIT = timedelta(minutes=30)
# After this, an email that a killed process was sending is sent again.
LEASE = timedelta(minutes=3)
_READ_AT_ONCE = 100
_ABOUT_ONE_EMAIL = (SMTPRecipientsRefused, SMTPDataError, SMTPNotSupportedError)

logger = logging.getLogger(__name__)


def add(address: str, subject: str, body: str) -> None:
    add_all([(address, subject, body)])


def add_all(emails: Iterable[tuple[str, str, str]]) -> None:
    """Store emails, in the caller's transaction. They are encrypted, as their links are secrets."""
    encrypt, rows = cipher().encrypt, []
    for address, subject, body in emails:
        text = f"{' '.join(subject.split())}\n{body.strip()}\n"
        rows.append(OutgoingEmail(address=address, encrypted=encrypt(text.encode()).decode()))
    OutgoingEmail.objects.bulk_create(rows, batch_size=500)
    if rows and current_app.conf.task_always_eager:
        transaction.on_commit(_send_from_command, robust=True)


def _send_from_command() -> None:
    """Send the due email now, since a command has no background thread to do it.

    If an email has already failed, leave them all for the site's thread to retry.
    """
    if not is_held_up():
        with redirect_stdout(sys.stderr):  # printed email would spoil the command's JSON
            send_due()


def cipher() -> MultiFernet:
    return keys.cipher("outbox")


def waiting() -> QuerySet[OutgoingEmail]:
    return OutgoingEmail.objects.filter(next_try_at__isnull=False)


def is_held_up() -> bool:
    return waiting().exclude(error="").exists()


def try_again_now() -> None:
    waiting().exclude(error="").update(next_try_at=steady_now())


def forget_old() -> None:
    OutgoingEmail.objects.filter(created_at__lt=steady_now() - LISTED_FOR).delete()


def send_due() -> None:
    """Send each email whose time has come. Several processes may do this at once."""
    for email in (claimed := _claim_each()):
        if not settings.EMMA_SENDS_EMAIL:
            _put_off(email, "No mail server is set.")
            continue
        try:
            subject, _, body = cipher().decrypt(email.encrypted).decode().partition("\n")
            send_mail(settings.EMAIL_SUBJECT_PREFIX + subject, body, None, [email.address])
        except Exception as error:
            _put_off(email, _describe(error))
            # When the server is at fault, each of the others would wait as long for nothing.
            if isinstance(error, OSError) and not isinstance(error, _ABOUT_ONE_EMAIL):
                for other in claimed:
                    _put_off(other, _describe(error))
        else:
            email.delete()


def _claim_each() -> Iterator[OutgoingEmail]:
    """Yield each due email, untried ones first, after claiming it with a conditional UPDATE."""
    line = OutgoingEmail.objects.order_by("tries", "pk")
    while due := list(line.filter(next_try_at__lte=steady_now())[:_READ_AT_ONCE]):
        for email in [each for each in due if not each.tries] or due[:1]:
            now = steady_now()
            unclaimed = line.filter(pk=email.pk, tries=email.tries, next_try_at__lte=now)
            email.tries += 1
            if unclaimed.update(next_try_at=now + LEASE, tries=email.tries):
                yield email


def _put_off(email: OutgoingEmail, error: str) -> None:
    """Schedule a failed email's next try, or give up on it once it is older than `RETRY_FOR`.

    Even a refusal is tried again: it often comes from a setting that the host then corrects.
    """
    now, row = steady_now(), OutgoingEmail.objects.filter(pk=email.pk)
    if now - email.created_at > RETRY_FOR:
        logger.error("%s was given up on. %s", email, error)
        row.update(error=error, next_try_at=None, encrypted="")
        return
    if error != email.error:
        logger.warning("%s waits in the outbox. %s", email, error)
    wait = min(timedelta(seconds=5 * 2 ** min(email.tries, 10)), LONGEST_WAIT)
    row.update(error=error, next_try_at=now + wait)


def _describe(error: Exception) -> str:
    """Describe a failure without the mail server's reply, which may quote the email's link."""
    match error:
        case SMTPRecipientsRefused():
            code, _ = next(iter(error.recipients.values()))
            return f"The mail server refused the address, with code {code}."
        case SMTPResponseException():
            return f"The mail server refused, with code {error.smtp_code} ({type(error).__name__})."
        case OSError():
            return f"The mail server could not be used: {error}."
        case InvalidToken():
            return "It was encrypted with another vault key."
    return f"It could not be sent ({type(error).__name__})."
