"""Django settings. Everything that differs between installations comes from the environment."""

from emma_site.settings.backends import *  # noqa: F403
from emma_site.settings.core import *  # noqa: F403
from emma_site.settings.security import *  # noqa: F403
