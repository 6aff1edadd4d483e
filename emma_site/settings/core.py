"""The site's apps, middleware and templates."""

from os import getenv
from pathlib import Path

import django_stubs_ext

from emma.home import home, last_address

django_stubs_ext.monkeypatch()  # lets annotations such as ModelForm[Team] run

# django-environ only parses URLs here: it reads a value that starts with $ as another variable.
EMMA_HOME = home()
EMMA_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
EMMA_URL = (getenv("EMMA_URL", "") or last_address() or "http://127.0.0.1:8000").rstrip("/")
EMMA_TIMESTAMP_URL = getenv("EMMA_TIMESTAMP_URL", "")

# Holds templates/, static/, fixtures/ and docs/: the package in a wheel, the root in a checkout.
_package = Path(__file__).resolve().parents[1]
BASE_DIR = _package if (_package / "templates").is_dir() else _package.parent

DEBUG = False
ROOT_URLCONF = "emma_site.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

EMMA_APPS = [
    "apps.audit",
    "apps.accounts",
    "apps.benchmarks",
    "apps.preregistration",
    "apps.leaderboard",
    "apps.submissions",
    "apps.stewardship",
    "apps.holdouts",
    "apps.scoring",
    "apps.operations",
    "apps.dashboards",
]
INSTALLED_APPS = [
    "emma_site",
    *EMMA_APPS,
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",  # even with no provider: the tables must not depend on a setting
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "emma_site.middleware.check_request",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "emma_site.middleware.content_security_policy",
    "apps.accounts.repeats.OncePerForm",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "emma_site.middleware.AppendSlash",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "apps.accounts.repeats.explain_stale_forms",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["emma_site.ui"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "emma_site.ui.FormRenderer"

STATIC_URL = "/static/"
STATIC_ROOT: Path | None = EMMA_HOME / "cache" / "static"
STATICFILES_DIRS = [BASE_DIR / "static", ("pictures", BASE_DIR / "docs" / "pictures")]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "emma_site.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": getenv("EMMA_LOG_LEVEL", "WARNING").upper()},
    "loggers": {
        "django": {"handlers": [], "level": "NOTSET"},  # drops Django's mail to admins
        # Below these levels they print each task's arguments and each request's content.
        **{name: {"level": "WARNING"} for name in ("celery", "kombu", "botocore")},
    },
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "apps.accounts.rest.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "apps.accounts.rest.AlwaysJSON",
    "DEFAULT_PAGINATION_CLASS": "apps.accounts.rest.Pages",
    "DEFAULT_PARSER_CLASSES": [
        "apps.accounts.rest.ShallowJSONParser",  # first, or generated clients would send forms
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "apps.accounts.rest.explain",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "EMMA",
    "DESCRIPTION": "Submit predictions, read leaderboards and export audit logs.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "emma_site.openapi.add_refusals",
    ],
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "SERVE_INCLUDE_SCHEMA": False,
}
