"""`emma verify`: checks an exported log or a receipt, with no database."""

import io
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click
import httpx
import msgspec
from cryptography import x509

from emma.cli.credentials import login_for
from emma.cli.group import (
    EXISTING_FILE,
    echo_json,
    json_option,
    prediction_column_option,
    progress_bar,
)
from emma.client.connection import connect
from emma.errors import BadInput, Unverified, Violation
from emma.ledger import checkpoints, entries
from emma.ledger.files import read_checkpoint, verify_file
from emma.ledger.receipts import check_upload
from emma.ledger.report import Pins, Verification

_BENCHMARK_PATH = re.compile(
    r"(.*?)(?:/api/v1)?/benchmarks/([^/]+)(?:/leaderboard|/log|/releases/\d+)?/?"
)


@click.command()
@click.argument("source", metavar="FILE_OR_URL")
@click.option("--key", help="The log's public key, from a source that you trust.")
@click.option("--steward-key", multiple=True, help="A co-steward's public key. May be repeated.")
@click.option(
    "--since",
    type=EXISTING_FILE,
    multiple=True,
    help="An older checkpoint, receipt or export that the log must extend. May be repeated.",
)
@click.option(
    "--stamp-root", type=EXISTING_FILE, help="The time-stamp authority's root certificate (PEM)."
)
@click.option(
    "--file",
    "upload",
    type=EXISTING_FILE,
    help="Predictions or a model, which must be the upload that the receipt is for.",
)
@click.option("--sample", type=EXISTING_FILE, help="The release's sample file, for predictions.")
@prediction_column_option
@json_option
def command(
    source: str,
    key: str | None,
    steward_key: tuple[str, ...],
    since: tuple[Path, ...],
    stamp_root: Path | None,
    upload: Path | None,
    sample: Path | None,
    prediction_column: str,
    as_json: bool,
) -> None:
    """Check an exported log or a receipt, with no database.

    A URL may be a benchmark's or its export's. For a private one, run `emma login` first, or set
    EMMA_SERVER and EMMA_TOKEN.
    """
    if sample and not upload:
        raise click.UsageError("--sample goes with --file.")
    try:
        pins = Pins(
            log_key=None if key is None else checkpoints.public_key(key),
            steward_keys=tuple(map(checkpoints.public_key, steward_key)),
            since=tuple(map(_older_checkpoint, since)),
            stamp_roots=_certificates(stamp_root) if stamp_root else (),
        )
        with _opened(source) as file, progress_bar("Verifying") as show:
            report = verify_file(io.BufferedReader(_ProgressReader(file, show), 2**20), pins)
        if upload:
            _check_upload(report, upload, sample, prediction_column)
    except Unverified as error:
        if as_json:
            entry = error.index if isinstance(error, Violation) else None
            echo_json({"verified": False, "cause": str(error), "entry": entry})
        click.echo(f"Not verified. {error}", err=True)
        raise SystemExit(1) from error
    if as_json:
        echo_json({"verified": True, **msgspec.to_builtins(report)})
    else:
        click.echo("\n".join(_describe(report)))


def _check_upload(report: Verification, upload: Path, sample: Path | None, column: str) -> None:
    from emma.formats.files import read_path  # the light install may lack the reader

    sample_bytes = read_path(sample, bytes) if sample else None
    check_upload(report, read_path(upload, bytes), sample_bytes, column)


def _older_checkpoint(path: Path) -> str:
    with path.open("rb") as file:
        return read_checkpoint(file)


def _certificates(path: Path) -> tuple[x509.Certificate, ...]:
    try:
        return tuple(x509.load_pem_x509_certificates(path.read_bytes()))
    except ValueError as error:
        raise BadInput(f"{path} holds no certificate in PEM form.") from error


class _ProgressReader(io.RawIOBase):
    """Reads a file, and reports how much of it has been read."""

    def __init__(self, file: IO[bytes], show: Callable[[int, int], None]) -> None:
        self._file, self._show = file, show
        self._done, self._size = 0, os.fstat(file.fileno()).st_size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._file.read(len(buffer))
        buffer[: len(block)] = block
        self._done += len(block)
        self._show(self._done, self._size)
        return len(block)


@contextmanager
def _opened(source: str) -> Iterator[IO[bytes]]:
    is_url = source.lower().startswith(("http://", "https://"))
    try:
        file = tempfile.TemporaryFile() if is_url else Path(source).open("rb")  # noqa: SIM115
    except OSError as error:
        raise BadInput(f"{source} cannot be read: {error.strerror}.") from error
    with file:
        if is_url:
            _download(source, file)
        yield file


def _download(address: str, file: IO[bytes]) -> None:
    """Download an exported log into `file`.

    It tries without a token first, so that a public log is the one that everybody is shown.
    """
    try:
        url = httpx.URL(address)
        if page := _BENCHMARK_PATH.fullmatch(url.path):
            path = f"{page[1]}/api/v1/benchmarks/{page[2]}/audit/export/"
            url = url.copy_with(path=path, query=None)
        reply = _fetch(httpx.Client(timeout=60), url, file)
        if reply.status_code in (401, 403, 404) and (login := login_for(str(url))):
            reply = _fetch(connect(login.server, login.token), url, file)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise BadInput(f"{address} could not be fetched: {error}") from error
    if not reply.is_success:
        raise BadInput(
            f"{url} answered {reply.status_code}. Check the address. For a private benchmark, run "
            "`emma login` for its server, or set EMMA_SERVER and a reader's EMMA_TOKEN."
        )
    file.seek(0)


def _fetch(client: httpx.Client, url: httpx.URL, file: IO[bytes]) -> httpx.Response:
    with client, client.stream("GET", url, follow_redirects=True) as reply:
        if reply.is_success:
            if sys.stderr.isatty():
                click.echo("Downloading the log.", err=True)
            file.writelines(reply.iter_bytes())
    return reply


def _describe(report: Verification) -> Iterator[str]:
    def pinned(is_pinned: bool) -> str:
        return "pinned" if is_pinned else "NOT PINNED"

    if entry := report.entry:
        kind = entries.event_type(entry.event)
        yield f"Verified: entry {entry.index} ({kind}, {entry.time}) is in {report.origin}."
    else:
        yield f"Verified: the {report.size:,} entries of {report.origin} keep the rules."
        yield "  " + ", ".join(f"{name}: {count:,}" for name, count in report.counts.items())
    yield f"  Log key ({pinned(report.pinned)}): {report.log_key}"
    for each in report.custodians:
        yield f"  Release {each.release}, {each.custody} key ({pinned(each.pinned)}): {each.key}"
    if report.cosigned:
        yield f"  The co-steward signed the first {report.cosigned:,} entries."
    for size in report.extends:
        yield f"  It extends the older checkpoint of {size:,} entries."
    if report.stamped_at:
        yield f"  The first {report.stamped:,} entries were stamped at {report.stamped_at}."
    for name in report.opened:
        yield f"  The receipt's content matches the entry's {name}."
    if report.file_matches:
        yield "  The file is the upload that the receipt is for."
    for notice in report.notices:
        yield f"Note: {notice}"
