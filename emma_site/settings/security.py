"""Keys, transport and signing in."""

import re
from os import getenv
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from emma.home import parse_keys, stored_key
from emma_site.settings.backends import EMAIL_URL
from emma_site.settings.core import EMMA_URL, INSTALLED_APPS


def _key(variable: str, file: str) -> bytes:
    """Return the original key, from the environment variable or else from the key file.

    `apps.audit.keys` reads any keys that replaced it, since they can be added while the server
    runs.
    """
    if not (keys := parse_keys(getenv(variable, "") or stored_key(file))):
        raise ImproperlyConfigured(
            f"{variable} must be 32 bytes in hex, as `openssl rand -hex 32` prints."
        )
    return keys[0]


def _required(variable: str) -> str:
    if not (text := getenv(variable)):
        raise ImproperlyConfigured(f"Set {variable}.")
    return text


def _number(variable: str, default: int) -> int:
    text = getenv(variable, "").strip() or str(default)
    if not text.isdecimal():
        raise ImproperlyConfigured(f"{variable} must be a whole number.")
    return int(text)


def _switch(variable: str) -> bool:
    text = getenv(variable, "").strip().lower() or "false"
    if text not in {"true", "false", "1", "0"}:
        raise ImproperlyConfigured(f"{variable} must be true or false.")
    return text in {"true", "1"}


SECRET_KEY = getenv("SECRET_KEY", "") or stored_key("secret")
EMMA_LOG_KEY = _key("EMMA_LOG_KEY", "log")
EMMA_VAULT_KEY = _key("EMMA_VAULT_KEY", "vault")

EMMA_CLOCK_WAIT = _number("EMMA_CLOCK_WAIT", 600)

_public = urlsplit(EMMA_URL)
if _public.scheme not in {"http", "https"} or not _public.hostname or _public.path:
    raise ImproperlyConfigured("EMMA_URL must look like https://emma.example.org, with no path.")
_https = _public.scheme == "https"

_host = f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname.rstrip(".")
ALLOWED_HOSTS = [_host, "127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = [EMMA_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _https
SECURE_REDIRECT_EXEMPT = ["^healthz$", "^readyz$"]
SECURE_HSTS_SECONDS = _number("EMMA_HSTS_SECONDS", 365 * 86400) if _https else 0
# These bind other sites under the same name, and are slow to undo. So the host chooses.
SECURE_HSTS_INCLUDE_SUBDOMAINS = _switch("EMMA_HSTS_SUBDOMAINS")
SECURE_HSTS_PRELOAD = _switch("EMMA_HSTS_PRELOAD")
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
if SECURE_HSTS_PRELOAD and not SECURE_HSTS_INCLUDE_SUBDOMAINS:
    raise ImproperlyConfigured("Browsers take EMMA_HSTS_PRELOAD only with EMMA_HSTS_SUBDOMAINS.")

# EMMA does not speak TLS itself, so an https address means at least one proxy.
EMMA_PROXY_COUNT = _number("EMMA_PROXY_COUNT", int(_https))
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if EMMA_PROXY_COUNT else None

EMMA_MAX_REQUEST_MB = _number("EMMA_MAX_REQUEST_MB", 502)  # the largest file, and its form
EMMA_TRANSFER_LIMITS = {
    "request_bytes": 10**6 * EMMA_MAX_REQUEST_MB,
    "disk_bytes": 10**6 * _number("EMMA_TRANSFER_DISK_MB", 4 * EMMA_MAX_REQUEST_MB),
    "silence": _number("EMMA_TRANSFER_TIMEOUT", 60),
}
if not all(EMMA_TRANSFER_LIMITS.values()):
    raise ImproperlyConfigured(
        "EMMA_MAX_REQUEST_MB, EMMA_TRANSFER_DISK_MB and EMMA_TRANSFER_TIMEOUT cannot be 0."
    )
EMMA_TEAM_STORAGE_MB = _number("EMMA_TEAM_STORAGE_MB", 10_000)  # on each release
EMMA_WRITE_RATE = getenv("EMMA_WRITE_RATE", "1200/m")
if not re.fullmatch(r"\d+/([1-9]\d*)?[smhd]", EMMA_WRITE_RATE):  # "9/week" would mean 9 a second
    raise ImproperlyConfigured("EMMA_WRITE_RATE must look like 1200/m, with s, m, h or d.")
RATELIMIT_FAIL_OPEN = True  # a counter that the cache has dropped must not refuse an upload
EMMA_METRICS_TOKEN = getenv("EMMA_METRICS_TOKEN", "")  # without it there is no /metrics

EMMA_CONTENT_SOURCES = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self' data: blob:",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
}

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
_validators = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_validators}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_validators}.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"

ACCOUNT_ADAPTER = "apps.accounts.adapter.Adapter"
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "email*", "password1*"]
ACCOUNT_FORMS = {
    "signup": "apps.accounts.signing_up.SignupForm",
    "reset_password_from_key": "apps.accounts.signing_up.ResetPasswordForm",
}
ACCOUNT_EMAIL_VERIFICATION = "mandatory" if EMAIL_URL else "optional"
ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True  # only in the browser that signed up
ACCOUNT_PREVENT_ENUMERATION = "strict"  # so that an unverified address is nobody's to keep
# A class shares one network address and arrives at once. These allow that burst, and over ten
# minutes little more than allauth's own limits do. The limits for each account are allauth's.
ACCOUNT_RATE_LIMITS = {
    "signup": "400/10m/ip",
    "login": "600/10m/ip",
    "login_failed": "150/10m/ip,5/300s/key",
    "reset_password": "200/10m/ip,5/m/key",
    "reset_password_from_key": "200/10m/ip",
}
EMMA_SIGNUP = getenv("EMMA_SIGNUP", "open")
if EMMA_SIGNUP not in ("open", "sso", "closed"):
    raise ImproperlyConfigured("EMMA_SIGNUP must be open, sso or closed.")
SOCIALACCOUNT_ADAPTER = "apps.accounts.adapter.SingleSignOnAdapter"
ACCOUNT_EMAIL_NOTIFICATIONS = True
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
MFA_ADAPTER = "apps.accounts.adapter.TwoFactorAdapter"
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = "EMMA"
MFA_TOTP_TOLERANCE = 1
MFA_ALLOW_UNVERIFIED_EMAIL = not EMAIL_URL  # with no mail server, nobody can verify an address

if _issuer := getenv("EMMA_OIDC_URL", ""):
    INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")
    _provider = {
        "provider_id": "sso",
        "name": getenv("EMMA_OIDC_NAME", "Single sign-on"),
        "client_id": _required("EMMA_OIDC_CLIENT_ID"),
        "secret": _required("EMMA_OIDC_CLIENT_SECRET"),
        "settings": {"server_url": _issuer},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"OAUTH_PKCE_ENABLED": True, "APPS": [_provider]}}
    # Browsers hold a form's redirects to this rule, and a provider may redirect to other hosts.
    EMMA_CONTENT_SOURCES["form-action"] += f" {urlsplit(_issuer).scheme}:"
