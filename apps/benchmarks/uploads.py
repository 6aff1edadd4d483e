"""Django writes a large upload to a temporary file. Labels must never lie there in the clear."""

from functools import wraps
from typing import Any

from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from apps.accounts.access import View


class _AlwaysInMemory(MemoryFileUploadHandler):
    def handle_raw_input(self, *args: Any, **kwargs: Any) -> None:
        self.activated = True


def in_memory(view: View) -> View:
    """Put it under `allow`, so that a stranger's upload is never read.

    The CSRF check reads the body, so it moves from the middleware to after the handlers are set.
    """
    protected = csrf_protect(view)

    @wraps(view)
    def reading(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        request.upload_handlers = [_AlwaysInMemory(request)]
        return protected(request, *args, **kwargs)

    return csrf_exempt(reading)
