from celery import shared_task
from django.conf import settings
from django.core.mail import send_mail
from django.core.management import call_command


@shared_task(autoretry_for=(OSError,), retry_backoff=30, max_retries=6)
def deliver(address: str, subject: str, body: str) -> None:
    send_mail(settings.EMAIL_SUBJECT_PREFIX + subject, body, None, [address])


@shared_task
def clear_sessions() -> None:
    """Delete expired sessions. Django never does so itself, and each holds a sign-in name."""
    call_command("clearsessions")
