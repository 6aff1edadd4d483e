"""How the `emma steward` commands print. Much of their text comes from the server."""

import logging
from collections.abc import Iterator

import click

from emma.cli.group import echo_json
from emma.problems import escaped
from emma.steward.review import ReviewItem
from emma.steward.status import Overview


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


def show_overview(found: Overview, as_json: bool) -> None:
    if as_json:
        echo_json(found)
    else:
        say("\n".join(_describe(found)))


def _describe(found: Overview) -> Iterator[str]:
    yield f"{found.benchmark} at {found.url}: {found.entries:,} entries checked."
    if found.unreachable:
        yield f"  That may be out of date. {found.unreachable}"
    yield f"  Your key: {found.steward_key}"
    yield f"  Log key:  {found.log_key}"
    yield f"  You allow {found.teams_allowed:,} teams ({found.teams:,} so far), {found.limits}."
    yield (
        f"  You score {found.unadmitted_attempts_allowed:,} attempts for teams that are not "
        f"admitted ({found.unadmitted_attempts:,} so far)."
    )
    if found.questions:
        yield f"  Waiting for your decision: {found.questions:,}. See `emma steward review`."
    for each in found.releases:
        counts = f": {each.looks:,} looks, {each.ranking_looks:,} ranked, {each.pending:,} owed"
        yield f"Release {each.number} is {each.stage}{counts if each.held else ''}."
        if each.withheld:
            yield f"  Answers that the operator logged as failures: {each.withheld:,}. They count."
        if each.next_step:
            yield f"  {each.next_step}"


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
