"""Settings for the suite. It runs on SQLite, or on the server at `EMMA_TEST_DATABASE_URL`."""

import atexit
import os
import shutil
import sys
import tempfile

# Without cached bytecode, every process that a test starts compiles EMMA again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Neither the tests nor the commands that they start may reach a real installation.
for name in list(os.environ):
    ours = name.startswith(("EMMA_", "EMAIL_", "CELERY_")) and not name.startswith("EMMA_TEST_")
    if ours or name in {"DATABASE_URL", "REDIS_URL", "SECRET_KEY"}:
        del os.environ[name]
os.environ["EMMA_HOME"] = folder = tempfile.mkdtemp(prefix="emma-test-")
os.environ["XDG_CONFIG_HOME"] = folder  # where `emma login` saves a token
os.environ["EMMA_BACKUP_PASSPHRASE"] = PASSPHRASE = "the suite's passphrase"
atexit.register(shutil.rmtree, folder, ignore_errors=True)

os.environ["DATABASE_URL"] = os.environ.get("EMMA_TEST_DATABASE_URL", "")
from emma_site.settings import *  # noqa: E402, F403
from emma_site.settings import DATABASES, INSTALLED_APPS, STORAGES  # noqa: E402

if not os.environ.pop("DATABASE_URL"):
    # It need not survive a power cut.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
DATABASES["default"]["CONN_MAX_AGE"] = 0

INSTALLED_APPS.append("tests.flushing")
STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
STATIC_ROOT = None
WHITENOISE_USE_FINDERS = WHITENOISE_AUTOREFRESH = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
CELERY_TASK_EAGER_PROPAGATES = True
EMMA_CLOCK_WAIT = 0  # tests move the clock to let time pass
