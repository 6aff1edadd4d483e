"""Keys, transport and signing in."""

import re
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from emma_site.home import stored_key
from emma_site.settings.core import EMMA_URL, env


def _key(variable: str, file: str) -> bytes:
    text = env.str(variable, "") or stored_key(file)
    if not re.fullmatch("[0-9a-fA-F]{64}", text):
        raise ImproperlyConfigured(
            f"{variable} must be 32 bytes in hex, as `openssl rand -hex 32` prints."
        )
    return bytes.fromhex(text)


SECRET_KEY = env.str("SECRET_KEY", "") or stored_key("secret")
EMMA_LOG_KEY = _key("EMMA_LOG_KEY", "log")
EMMA_VAULT_KEY = _key("EMMA_VAULT_KEY", "vault")

ALLOWED_HOSTS = [urlsplit(EMMA_URL).hostname, "127.0.0.1", "localhost", "[::1]"]

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
EMMA_WRITE_RATE = env.str("EMMA_WRITE_RATE", "1200/m")
