"""Where state lives: in `EMMA_HOME` and this process, unless the environment names services."""

from typing import Any

from emma_site.settings.core import EMMA_HOME, env


def _database() -> dict[str, Any]:
    url = env.str("DATABASE_URL", "")
    sqlite = "django.db.backends.sqlite3"
    database: dict[str, Any] = {"ENGINE": sqlite, "NAME": str(EMMA_HOME / "emma.sqlite3")}
    if url:
        database = env.db_url_config(url)
    if database["ENGINE"] == sqlite:
        # A deferred transaction that reads and then writes fails at once when it loses a race.
        database["OPTIONS"] = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 120,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        }
    else:
        database["OPTIONS"] = {"connect_timeout": 5} | database.get("OPTIONS", {})
    return {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True} | database


DATABASES = {"default": _database()}

REDIS_URL = env.str("REDIS_URL", "")
CACHES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 5000},
    }
}
STORAGES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "emma_site.storage.PrivateFolder",
        "OPTIONS": {"location": EMMA_HOME / "files"},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

CELERY_BROKER_URL = REDIS_URL or "memory://"
# Only this process can read a queue in its memory: run tasks in place until a worker starts here.
CELERY_TASK_ALWAYS_EAGER = not REDIS_URL
CELERY_TASK_IGNORE_RESULT = True

EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
EMAIL_SUBJECT_PREFIX = "[EMMA] "
