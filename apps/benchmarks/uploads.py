"""What the pages that take labelled files and downloads have in common."""

from collections.abc import Mapping
from functools import wraps
from typing import Any

from django import forms
from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http import HttpRequest, HttpResponseBase
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from apps.accounts.access import View
from apps.accounts.repeats import answer_to_repeat
from emma.formats.limits import check_size
from emma.formats.references import zip_references


def confirmation_field(*, required: bool = False) -> forms.BooleanField:
    return forms.BooleanField(
        label="I have checked it myself, and it gives no label away",
        required=required,
        help_text="Needed only for what EMMA says it could not check. A file in which it finds "
        "labels is refused all the same.",
    )


class _SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


def references_field() -> forms.Field:
    return forms.Field(
        label="Further references",
        required=False,
        widget=_SeveralFiles,
        help_text="For text with one item a line: other right answers, in the same order.",
    )


def labelled_file(given: Mapping[str, Any]) -> bytes:
    """Read a form's `labels` and any further `references` as one file."""
    files = [given["labels"], *(given.get("references") or ())]
    check_size(sum(file.size for file in files))
    return zip_references([file.read() for file in files])


class _AlwaysInMemory(MemoryFileUploadHandler):
    def handle_raw_input(self, *args: Any, **kwargs: Any) -> None:
        self.activated = True


def in_memory(view: View) -> View:
    """Keep a view's uploads in memory: Django would write a large one to disk, unencrypted.

    Put this under `allow`, so that a stranger's upload is never read.
    The CSRF check reads the body, so it moves from the middleware to after the handlers are set.
    """
    protected = csrf_protect(view)

    @wraps(view)
    def reading(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if request.content_type == "multipart/form-data":  # any other body has been read already
            request.upload_handlers = [_AlwaysInMemory(request)]
        return answer_to_repeat(request) or protected(request, *args, **kwargs)

    return csrf_exempt(reading)
