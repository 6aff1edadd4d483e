#!/usr/bin/env python
"""Django's commands, for work on a checkout. An installation has `emma manage`."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "emma_site.settings")
    execute_from_command_line()
