"""Shows a service's `BadInput` on the page, so that views need no try and except."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest

from emma.errors import BadInput


@contextmanager
def problems_to(target: BaseForm | HttpRequest) -> Iterator[None]:
    """Add each problem to a form's errors or a request's messages, and go on after the block."""
    try:
        yield
    except BadInput as error:
        for problem in error.problems:
            if isinstance(target, BaseForm):
                target.add_error(None, str(problem))
            else:
                messages.error(target, str(problem))
