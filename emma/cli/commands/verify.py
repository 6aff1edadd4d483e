"""`emma verify`: checks an exported log or a receipt, with no database."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click
import httpx
import msgspec
from cryptography import x509
from rich.console import Console
from rich.progress import Progress

from emma.cli.group import EXISTING_FILE, echo_json, json_option
from emma.errors import BadInput
from emma.ledger import checkpoints, entries
from emma.ledger.errors import Unverified, Violation
from emma.ledger.files import read_checkpoint, verify_file
from emma.ledger.report import Pins, Report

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
@json_option
def command(
    source: str,
    key: str | None,
    steward_key: tuple[str, ...],
    since: tuple[Path, ...],
    stamp_root: Path | None,
    upload: Path | None,
    sample: Path | None,
    as_json: bool,
) -> None:
    """Check an exported log or a receipt, with no database.

    A URL may be a benchmark's or its export's. For a private one, set EMMA_TOKEN.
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
        console = Console(stderr=True)
        progress = Progress(console=console, transient=True, disable=not console.is_terminal)
        with progress, _opened(source, progress) as file:
            report = verify_file(file, pins)
        if upload:
            _check_upload(report, upload, sample)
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


def _check_upload(report: Report, upload: Path, sample: Path | None) -> None:
    # The reader is slow to import, and no other check needs it.
    from emma.formats.files import read_path
    from emma.ledger.uploads import check_upload

    check_upload(report, read_path(upload, bytes), read_path(sample, bytes) if sample else None)


def _older_checkpoint(path: Path) -> str:
    with path.open("rb") as file:
        return read_checkpoint(file)


def _certificates(path: Path) -> tuple[x509.Certificate, ...]:
    try:
        return tuple(x509.load_pem_x509_certificates(path.read_bytes()))
    except ValueError as error:
        raise BadInput(f"{path} holds no certificate in PEM form.") from error


@contextmanager
def _opened(source: str, progress: Progress) -> Iterator[IO[bytes]]:
    is_url = source.lower().startswith(("http://", "https://"))
    try:
        file = tempfile.TemporaryFile() if is_url else Path(source).open("rb")  # noqa: SIM115
    except OSError as error:
        raise BadInput(f"{source} cannot be read: {error.strerror}.") from error
    with file:
        if is_url:
            _download(source, file, progress)
        size = os.fstat(file.fileno()).st_size
        watch = size and not progress.disable
        yield progress.wrap_file(file, size, description="Verifying") if watch else file


def _download(address: str, file: IO[bytes], progress: Progress) -> None:
    token = os.environ.get("EMMA_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise BadInput("EMMA_TOKEN is not a token.")
    task = progress.add_task("Downloading", total=None)
    try:
        url = httpx.URL(address)
        if page := _BENCHMARK_PATH.fullmatch(url.path):
            path = f"{page[1]}/api/v1/benchmarks/{page[2]}/audit/export/"
            url = url.copy_with(path=path, query=None)
        # A public log is fetched without the token, and httpx drops it on a redirect elsewhere.
        for headers in [{}, {"Authorization": f"Bearer {token}"}] if token else [{}]:
            with httpx.stream(
                "GET", url, headers=headers, follow_redirects=True, timeout=60
            ) as reply:
                if reply.is_success:
                    file.writelines(reply.iter_bytes())
                if reply.status_code not in (401, 403, 404):
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise BadInput(f"{address} could not be fetched: {error}") from error
    if not reply.is_success:
        raise BadInput(
            f"{url} answered {reply.status_code}. Check the address; "
            "a private benchmark needs a reader's token in EMMA_TOKEN."
        )
    file.seek(0)
    progress.remove_task(task)


def _describe(report: Report) -> Iterator[str]:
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
