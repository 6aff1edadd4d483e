from celery import shared_task
from django.core.management import call_command

from apps.accounts import outbox, repeats


@shared_task
def clear_sessions() -> None:
    """Delete expired sessions. Django never does so itself, and each holds a sign-in name."""
    call_command("clearsessions")
    repeats.forget_old()


@shared_task
def forget_old_email() -> None:
    outbox.forget_old()
