import pytest
from django.db import transaction

from apps.audit import services
from tests.honest_log import LOG_SEED, ORIGIN, contest


@pytest.fixture
def honest():
    return contest()


@pytest.fixture
def log(db, settings, honest):
    """The honest contest, written through the services."""
    settings.EMMA_LOG_KEY = LOG_SEED
    with transaction.atomic():
        log = services.lock(services.create_log(ORIGIN).pk)
        for entry in honest.records:
            log.now = entry.time
            services.append(log, entry.event, actor=entry.actor, signature=entry.signature)
    return services.lock(log.pk)
