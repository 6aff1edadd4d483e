"""`emma steward start`: set up, seal, score, and ask for each confirmation as it comes.

It keeps nothing of its own, so it can be stopped anywhere. It goes on scoring while it waits for
an answer.
"""

import logging
import select
import shlex
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import sleep

import click

from emma.cli.credentials import ask_for_token, login_for
from emma.cli.steward_output import say, show_item
from emma.cli.steward_sealing import SealOptions, seal_options, tell_of_seal
from emma.client.connection import api_root
from emma.custody.custodian import check_source, why_track_cannot_run
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.errors import BadInput
from emma.metrics import check_sealed_metrics, get_metric, missing_libraries
from emma.rules import ReleaseStage
from emma.scenes import generator_names
from emma.stats.split import fitted
from emma.steward import actions
from emma.steward.remote import AccessDenied, ServerUnavailable
from emma.steward.review import review
from emma.steward.status import next_step, wants_rows
from emma.steward.steward import Steward
from emma.steward.worker import LONGEST_PAUSE_SECONDS, POLL_SECONDS, Worker
from emma.terms import Terms, Track


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def forget_typing() -> None:
    """Discard unread input, so that a key pressed before a question cannot answer it."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)


def typed_within(seconds: float) -> str | None:
    if not select.select([sys.stdin], [], [], seconds)[0]:
        return None
    if not (line := sys.stdin.readline()):  # Ctrl-D
        raise KeyboardInterrupt
    return line.strip()


def set_up(home: Path, url: str, slug: str, *, key: str | None, teams: int | None) -> None:
    """Set up the co-steward's folder, and ask for a token only if no saved one works."""
    known = actions.settings_in(home)
    if not (url or known):
        if not has_terminal():
            raise BadInput("Give the benchmark's address: `emma steward start URL SLUG`.")
        url = click.prompt("The address of the benchmark's page", err=True).strip()
    url, _, path = url.partition("/benchmarks/")
    slug = slug or path.partition("/")[0]
    if known:
        url, slug = url or known.url, slug or known.slug
    if not slug:
        raise BadInput("Give the benchmark's slug after the server's address, as your desk shows.")
    if known and (known.url.rstrip("/"), known.slug) == (url.rstrip("/"), slug):
        try:
            return actions.init(home, url, slug, known.token, key=key, teams=teams)
        except AccessDenied as error:
            say(str(error), err=True)
        except ServerUnavailable:
            if key or teams is not None:
                raise
            return None  # the worker waits for the server
    if not login_for(api_root(url), named=url, saved=False):
        if not has_terminal():
            raise BadInput("Set EMMA_TOKEN to an API token of yours.")
        say(f"Make an API token at {url.rstrip('/')}/account/tokens/ and paste it here.", err=True)
    return actions.init(home, url, slug, ask_for_token(url), key=key, teams=teams)


@click.command()
@seal_options
def _read(options: SealOptions) -> SealOptions:
    """Parse the answers to the prompts as options of `emma steward seal`."""
    return options


class Guide:
    def __init__(self, steward: Steward) -> None:
        self._steward, self._worker = steward, Worker(steward)
        self._asks = has_terminal()
        self._seen: set[int | str] = set()  # what was shown or put off, until the next start

    def run(self, given: SealOptions | None) -> None:
        """Score, and prompt for confirmations and seals, until interrupted.

        `given` is what the command's own options say to seal, if they say anything.
        """
        with self._steward.locked(sync=False):
            for release in self._steward.own_releases():
                if release.stage < ReleaseStage.CLOSED:
                    check_sealed_metrics(release.sealed().terms.spec)
        while True:
            pause = self._worker.take_turn()
            try:
                if pause == POLL_SECONDS:  # a longer one means that the server is away
                    self._confirm()
                    self._seal(given)
                    given = None  # the options were for the draft that waited at the start
            except ServerUnavailable as error:
                say(f"{error} What is still open comes up again when it is back.", err=True)
                self._seen.clear()
                pause = LONGEST_PAUSE_SECONDS
            self._tell_next_steps()
            sleep(pause)

    def _confirm(self) -> None:
        with self._steward.locked(sync=False):
            waiting = {seen.index for seen in self._steward.confirmations().questions()}
        if waiting <= self._seen:
            return
        for item in review(self._steward):
            if item.entry in self._seen:
                continue
            self._seen.add(item.entry)
            say("\nThis counts only once you confirm it:")
            show_item(item)
            if not self._asks:
                say(f"Answer with `emma steward confirm {item.entry}`, or with `decline`.")
                continue
            answers = ("decline", "later") if item.fault else ("confirm", "decline", "later")
            if (answer := self._choose("Your answer is final.", *answers)) == "later":
                say("You are asked again at the next start.")
                continue
            with _shown_if_refused():
                actions.decide(self._steward, [item.entry], confirm=answer == "confirm")
                say("Confirmed." if answer == "confirm" else "Declined.")

    def _seal(self, given: SealOptions | None) -> None:
        steward = self._steward
        drafts = (each for each in steward.log.releases.values() if wants_rows(steward, each))
        if (draft := next(drafts, None)) is None or draft.id in self._seen:
            return
        self._seen.add(draft.id)
        say(f"\nRelease {draft.number} waits for you to seal its held-out set.")
        for lack in (*missing_libraries(), *filter(None, map(why_track_cannot_run, Track))):
            say(f"  Missing on this machine, in case you need it: {lack}")
        if given and not self._asks:
            tell_of_seal(steward, given.seal(steward, *given.load()))
        while self._asks:
            with _shown_if_refused():
                options, given = given or self._ask_what_to_seal(), None
                if options is None:
                    return
                source, terms = options.load()
                check_source(source, terms.track)
                say(_summary(source, terms))
                if self._choose("The log keeps a seal for good.", "seal", "change") == "seal":
                    tell_of_seal(steward, options.seal(steward, source, terms))
                    return
            if not wants_rows(steward, draft):  # it was sealed in another terminal
                return

    def _ask_what_to_seal(self) -> SealOptions | None:
        generators = generator_names()
        question = f"Your labelled file, or a generator ({', '.join(generators)}). Enter for later:"
        while (name := self._ask(question)) and name not in generators:
            if path := _existing(name):
                break
            say(f"There is no file {name}.")
        if not name:
            return None
        if name in generators:
            options = {"generator": name, "rows": self._ask("How many rows? [8000]")}
        else:
            metric = self._ask("The metric, such as accuracy or rmse, or a scorer's file:")
            scorer = _existing(metric) if ".py" in metric else None
            if metric and not scorer:
                get_metric(metric)  # so that a missing plug-in is named before more is typed
            options = {
                "labels": str(path),
                "scorer" if scorer else "metric": str(scorer or metric),
                "id-column": self._ask("The column of ids [id]:"),
                "label-column": self._ask("The column of labels [label]:"),
            }
            inputs = self._ask("A table of inputs, or their columns, such as age,dose [none]:")
            table = _existing(inputs) if inputs else None
            options |= {"inputs": str(table)} if table else {"features": inputs}
        options["track"] = self._ask("Do teams send predictions, models or code? [predictions]")
        more = self._ask("Other options of `emma steward seal`, such as --group patient [none]:")
        words = [f"--{option}={value}" for option, value in options.items() if value]

        try:
            words += shlex.split(more)
        except ValueError as error:
            raise BadInput(f"The other options cannot be read: {error}.") from None
        chosen: SealOptions = _read.invoke(_read.make_context("seal", words, help_option_names=[]))
        return chosen

    def _tell_next_steps(self) -> None:
        for release in self._steward.log.releases.values():
            if self._steward.holds(release) and release.stage is not ReleaseStage.OPENING:
                step = next_step(self._steward, release) or ""
                self._once(f"Release {release.number} is {release.stage.name.lower()}. {step}")
            elif wants_rows(self._steward, release):
                self._once(f"Release {release.number}: {next_step(self._steward, release)}")

    def _once(self, text: str) -> None:
        if text not in self._seen:
            self._seen.add(text)
            say(text.strip())

    def _choose(self, lead: str, *answers: str) -> str:
        question = f"Type {', '.join(answers[:-1])} or {answers[-1]}:"
        answer = self._ask(f"{lead} {question}").lower()
        while answer not in answers:
            answer = self._ask(question).lower()
        return answer

    def _ask(self, question: str) -> str:
        forget_typing()
        click.echo(f"{question} ", nl=False, err=True)
        logger = logging.getLogger("emma.steward")
        level, pause = logger.level, 0.5
        logger.setLevel(logging.WARNING)  # or each score would break into the line being typed
        try:
            while (answer := typed_within(pause)) is None:
                pause = self._worker.take_turn()
        finally:
            logger.setLevel(level)
        return answer


@contextmanager
def _shown_if_refused() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        say(str(error), err=True)
    except click.UsageError as error:
        say(error.format_message(), err=True)


def _existing(typed: str) -> Path | None:
    """Return the file that the typed text names, if there is one.

    A file that is dragged into a terminal arrives quoted, or with its spaces escaped.
    """
    spellings = (typed, typed.strip("'\""), typed.replace("\\ ", " "))
    with suppress(OSError, RuntimeError):  # a long list of columns is no path at all
        return next(filter(Path.is_file, (Path(each).expanduser() for each in spellings)), None)
    return None


def _summary(source: Dataset | Generated, terms: Terms) -> str:
    split = fitted(terms.split, source.labels) if isinstance(source, Dataset) else terms.split
    metrics = ", ".join(task.metric for task in terms.spec.tasks)
    return (
        f"Teams send {terms.track.value}, scored by {metrics}. Of the rows, {split.feedback:.0%} "
        f"answer each attempt, {split.ranking:.0%} make the board, and {split.reserve:.0%} give "
        "the test score at close."
    )
