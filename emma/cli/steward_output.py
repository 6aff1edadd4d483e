"""How the `emma steward` commands print. Much of their text comes from the server."""

import logging

import click

from emma.problems import escaped
from emma.steward.review import ReviewItem


def plain(text: str) -> str:
    """Escape control characters, so the server's text cannot hide part of what is signed."""
    return escaped(text, keep="\n")


def say(text: str, *, err: bool = False) -> None:
    click.echo(plain(text), err=err)


def show_item(item: ReviewItem) -> None:
    say(f"{item.entry}  {' '.join(item.summary.split())}")
    for name, text in item.details.items():
        if text:
            say(f"    {name}: {text}".replace("\r\n", "\n").replace("\n", "\n      | "))
    if item.fault:
        say(f"    It cannot be confirmed. {item.fault}")


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), err=True)


def show_progress() -> logging.Logger:
    """Print what the worker does, until the command ends."""
    logger, handler = logging.getLogger("emma.steward"), _Progress()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    click.get_current_context().call_on_close(lambda: logger.removeHandler(handler))
    return logger
