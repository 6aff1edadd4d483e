import logging

import httpx
from celery import shared_task
from django.conf import settings
from django.db import transaction
from django.db.models import F

from apps.audit import selectors, services
from apps.audit.models import Log
from emma.errors import Unverified
from emma.ledger import stamps

logger = logging.getLogger(__name__)


@shared_task
def stamp_checkpoints() -> None:
    """Stamp each log that has grown since its last stamp. The next run makes up for a failure."""
    if not settings.EMMA_TIMESTAMP_URL:
        return
    for log in Log.objects.filter(size__gt=0).exclude(stamps__size=F("size")):
        try:
            _stamp(log.pk, settings.EMMA_TIMESTAMP_URL)
        except Unverified as error:
            logger.warning("%s was not stamped: %s", log, error)
        except httpx.HTTPError as error:
            # The error's text would show the address, which may hold a password.
            logger.warning("The time-stamp authority failed: %s", type(error).__name__)
            return


def _stamp(log_id: int, url: str) -> None:
    with transaction.atomic():
        log = services.lock(log_id)  # so that no later entry can be dated before `log.now`
    head = selectors.tree_head(log)
    response = stamps.request(head, url, log.now)
    time = stamps.stamped_at(head, response)
    log.stamps.get_or_create(size=head.size, defaults={"time": time, "response": response})
