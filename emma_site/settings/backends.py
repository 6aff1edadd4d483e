"""The database, cache, queue and storage: local by default, or those the environment names."""

import ssl
from os import getenv
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from django.utils.crypto import salted_hmac
from environ import Env

from emma_site.settings.core import EMMA_HOME, EMMA_URL

_SQLITE_PRAGMAS = [
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",  # on macOS a plain fsync does not reach the disk
    "secure_delete=ON",  # or an erased account stays in the file's free pages
    f"mmap_size={2**30}",  # any write empties the other connections' own caches, but not this
    f"journal_size_limit={64 * 2**20}",  # or the journal never shrinks after a long backup
]
# By default each end waits two hours for a peer that has vanished, which may hold a log's lock.
_POSTGRESQL_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
    "options": "-c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3",
}


def _database() -> dict[str, Any]:
    url = getenv("DATABASE_URL", "")
    sqlite = "django.db.backends.sqlite3"
    database: dict[str, Any] = {"ENGINE": sqlite, "NAME": str(EMMA_HOME / "emma.sqlite3")}
    if url:
        database = Env.db_url_config(url)
    if database["ENGINE"] == sqlite:
        # A deferred transaction that reads and then writes fails at once when it loses a race.
        database["OPTIONS"] = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 120,
            "init_command": "; ".join(f"PRAGMA {pragma}" for pragma in _SQLITE_PRAGMAS),
        }
    else:
        database["OPTIONS"] = _POSTGRESQL_OPTIONS | database.get("OPTIONS", {})
    return {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True} | database


DATABASES = {"default": _database()}

REDIS_URL = getenv("REDIS_URL", "")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("REDIS_URL must start with redis:// or rediss://.")
REDIS_TIMEOUTS = {"socket_connect_timeout": 1, "socket_timeout": 2}


def _hashed_key(key: str, prefix: str, version: int) -> str:
    """Hash a cache key, since it may hold a visitor's network address, or input of any length."""
    return salted_hmac("cache key", key, algorithm="sha256").hexdigest()


def _cache(backend: str, location: str, entries: int) -> dict[str, Any]:
    return {
        "BACKEND": f"django.core.cache.backends.{backend}",
        "LOCATION": location,
        "KEY_FUNCTION": _hashed_key,
        "OPTIONS": {"MAX_ENTRIES": entries},
    }


# Failed logins and used two-factor codes must count across web processes, also while Redis is
# away. With no Redis there is one process.
_LOGINS_IN = "db.DatabaseCache" if REDIS_URL else "locmem.LocMemCache"
CACHES = {
    "default": _cache(_LOGINS_IN, "emma_cache", 20_000),
    "rates": _cache("locmem.LocMemCache", "rates", 20_000),
    "boards": _cache("locmem.LocMemCache", "boards", 500),
    "large_boards": _cache("locmem.LocMemCache", "large_boards", 12),
}
RATELIMIT_USE_CACHE = "rates"

CELERY_BROKER_URL = REDIS_URL or "memory://localhost"
CELERY_BROKER_TRANSPORT_OPTIONS = REDIS_TIMEOUTS | {"max_retries": 0}
if REDIS_URL.startswith("rediss://"):  # left to itself, kombu accepts any certificate
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None  # a worker waits for Redis for as long as it takes
# A request does not wait for Redis: the sweep finds any job whose message was lost.
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1, "interval_start": 0, "interval_max": 0}
# With no Redis, a command runs its tasks in place, and the web process on threads of its own.
CELERY_TASK_ALWAYS_EAGER = not REDIS_URL
CELERY_TASK_IGNORE_RESULT = True
CELERY_DB_REUSE_MAX = 1000
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = CELERY_WORKER_REDIRECT_STDOUTS = False

_in_folder = {
    "BACKEND": "emma_site.storage.PrivateFolder",
    "OPTIONS": {"location": EMMA_HOME / "files"},
}
_bucket = getenv("EMMA_S3_BUCKET", "")
_in_bucket = {
    "BACKEND": "emma_site.bucket.Bucket",
    "OPTIONS": {
        "bucket_name": _bucket,
        "endpoint_url": getenv("EMMA_S3_ENDPOINT_URL", "") or None,
    },
}
STORAGES = {
    "default": _in_bucket if _bucket else _in_folder,
    "staticfiles": {"BACKEND": "emma_site.storage.HashedAssets"},
}

EMAIL_URL = getenv("EMAIL_URL", "")
globals().update(Env.email_url_config(EMAIL_URL or "consolemail://"))
# Email holds links that reset passwords, so it is printed only for a site on this machine alone.
EMMA_SENDS_EMAIL = bool(EMAIL_URL) or urlsplit(EMMA_URL).hostname in {
    "127.0.0.1",
    "localhost",
    "::1",
}
EMAIL_TIMEOUT = 20
EMAIL_SUBJECT_PREFIX = "[EMMA] "
DEFAULT_FROM_EMAIL = getenv("EMAIL_FROM", "") or f"emma@{urlsplit(EMMA_URL).hostname}"
