import io
import time
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from emma.client.connection import Unreachable, connect
from emma.client.replies import (
    Allowance,
    BenchmarkInfo,
    PracticeResult,
    Refused,
    Submission,
    Verdict,
)
from emma.errors import BadInput
from emma.formats.folders import zip_folder
from emma.formats.limits import check_size
from emma.terms import Track

T = TypeVar("T")
# A file's path or bytes, a folder of code, or predictions by id.
Entry: TypeAlias = str | PathLike[str] | bytes | Mapping[Any, Any]
Watcher: TypeAlias = Callable[[int, int], None]

_RETRY_PAUSES = (0.5, 1, 2, 4, 8)
_LONGEST_POLL = 2


class Client:
    """A client of the API. It retries a lost request, which can never spend an attempt twice."""

    def __init__(self, server: str, token: str, *, team: str = "") -> None:
        self._http = connect(server, token)
        self._team = {"team": team} if team else {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def log_in(self) -> None:
        """Raises `Refused` if the server does not know the token."""
        self._call("GET", "benchmarks/", params={"page_size": 1})

    def benchmark(self, slug: str) -> BenchmarkInfo:
        return self._get(_under(slug), BenchmarkInfo)

    def download(self, slug: str, name: str) -> bytes:
        path = f"releases/{self.benchmark(slug).release}/files/{quote(name, safe='')}"
        return self._call("GET", _under(slug, path)).content

    def allowance(self, slug: str) -> Allowance:
        return self._get(_under(slug, "allowance/"), Allowance, self._team)

    def check(self, slug: str, entry: Entry, *, prediction_column: str = "") -> str:
        """The free format check, run on this machine. Raises `BadInput` with every problem.

        Returns the line that says how predictions were read, after anything that code printed.
        """
        try:
            return _check_locally(
                self.benchmark(slug),
                lambda name: self.download(slug, name),
                _read(entry),
                prediction_column,
            )
        except ModuleNotFoundError as error:  # in the light install
            install = 'pip install "./client[files]"'
            error.add_note(f"Use `check_on_server`, or run this in EMMA's folder: {install}")
            raise

    def check_on_server(self, slug: str, entry: Entry, *, prediction_column: str = "") -> str:
        """The same check, run by the server, which keeps nothing. Raises `Refused` on problems."""
        reply = self._call(
            "POST",
            _under(slug, "check/"),
            data={"prediction_column": prediction_column},
            files={"file": ("entry", _read(entry))},
        )
        checked = _decoded(reply, _Checked)
        return f"{checked.output}\n{checked.read_as}".strip()

    def practice(self, slug: str, entry: Entry, *, prediction_column: str = "") -> PracticeResult:
        """Have a file scored on the practice set, for free, even before the release opens."""
        reply = self._call(
            "POST",
            _under(slug, "practice/"),
            data={"prediction_column": prediction_column},
            files={"file": ("entry", _read(entry))},
        )
        return _decoded(reply, PracticeResult)

    def submit(
        self,
        slug: str,
        entry: Entry,
        *,
        prediction_column: str = "",
        watch: Watcher | None = None,
        **details: str,
    ) -> Submission:
        """Upload an attempt.

        `details` are API fields, and `watch(sent, total)` reports progress.
        """
        reply = self._call(
            "POST",
            _under(slug, "submissions/"),
            data=details | self._team | {"prediction_column": prediction_column},
            files={"file": ("entry", _Watched(_read(entry), watch))},
        )
        return _decoded(reply, Submission)

    def submission(self, id: str) -> Submission:
        return self._get(_of(id), Submission)

    def wait(self, submission: Submission, timeout: float = 600) -> Submission:
        """Wait until the submission is judged or the time is up, and return it as it is then."""
        return _poll(
            lambda: self.submission(submission.id), lambda s: s.status != "pending", timeout
        )

    def promote(self, id: str) -> Submission:
        """Spend a ranking look."""
        return _decoded(self._call("POST", _of(id, "promote/")), Submission)

    def choose_final(self, id: str) -> Submission:
        return _decoded(self._call("POST", _of(id, "final/")), Submission)

    def receipt(self, id: str) -> bytes:
        """A signed receipt, for `emma verify`."""
        return self._call("GET", _of(id, "receipt/")).content

    def verdict(self, slug: str, timeout: float = 0) -> Verdict:
        """The ship rule's verdict, waiting up to `timeout` seconds for the release to close."""
        return _poll(
            lambda: self._get(_under(slug, "verdict/"), Verdict),
            lambda verdict: verdict.stage == "closed",
            timeout,
        )

    def _get(self, path: str, kind: type[T], query: dict[str, str] | None = None) -> T:
        return _decoded(self._call("GET", path, params=query), kind)

    def _call(self, method: str, path: str, **request: Any) -> httpx.Response:
        for pause in (*_RETRY_PAUSES, None):
            try:
                reply = self._http.request(method, path, **request)
            except httpx.TransportError as error:
                trouble = str(error) or type(error).__name__
            else:
                if not reply.is_server_error:
                    return _accepted(reply)
                trouble = f"it answered {reply.status_code}"
            if pause:
                time.sleep(pause)
        raise Unreachable(f"{self._http.base_url} cannot be reached: {trouble}.")


class _Checked(msgspec.Struct):
    read_as: str
    output: str = ""


class _Error(msgspec.Struct):
    reason: str
    detail: str


class _Watched(io.BytesIO):
    """A file that reports progress as httpx reads it. httpx rewinds it for each try."""

    def __init__(self, content: bytes, watch: Watcher | None) -> None:
        super().__init__(content)
        self._size, self._watch = len(content), watch

    def read(self, size: int | None = -1, /) -> bytes:
        block = super().read(size)
        if self._watch:
            self._watch(self.tell(), self._size)
        return block


def _check_locally(
    benchmark: BenchmarkInfo, download: Callable[[str], bytes], file: bytes, column: str
) -> str:
    """Run the server's own format check. In the light install, it needs the extra `files`."""
    from emma.custody.statements import SAMPLE_FILE
    from emma.formats.predictions import read_prediction_file
    from emma.formats.sample import read_sample_ids
    from emma.models.checking import check_upload

    has_opened = benchmark.stage not in ("draft", "sealed", "opening")
    if not (benchmark.terms and benchmark.rows and has_opened):
        raise BadInput(f"{benchmark.slug} has not opened, so there is nothing to check against.")
    if benchmark.terms.track is Track.PREDICTIONS:
        ids = read_sample_ids(download(SAMPLE_FILE))
        return read_prediction_file(file, benchmark.terms.spec, ids, column).read_as
    names = {each.name for each in benchmark.files}
    practice = check_upload(
        file, benchmark.terms, benchmark.rows, lambda n: download(n) if n in names else None
    )
    return f"{practice.output}\n{practice.summary}".strip()


def _accepted(reply: httpx.Response) -> httpx.Response:
    if reply.is_success:
        return reply
    error, wait = _decoded(reply, _Error), reply.headers.get("Retry-After", "")
    detail = error.detail
    if reply.status_code == httpx.codes.NOT_FOUND:
        detail += f" Check the name or id in {reply.url}"
    raise Refused(reply.status_code, error.reason, detail, int(wait) if wait.isdigit() else None)


def _decoded(reply: httpx.Response, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(reply.content, type=kind)
    except msgspec.DecodeError:
        raise Unreachable(
            f"{reply.url} answered {reply.status_code}, and not as EMMA does. Check the address."
        ) from None


def _poll(ask: Callable[[], T], is_done: Callable[[T], bool], timeout: float) -> T:
    until, pause = time.monotonic() + timeout, 0.02
    while not is_done(answer := ask()) and time.monotonic() < until:
        time.sleep(pause)
        pause = min(pause * 1.5, _LONGEST_POLL)
    return answer


def _read(entry: Entry) -> bytes:
    if isinstance(entry, Mapping):
        # NumPy's scalars and arrays turn themselves into plain values.
        by_id = {str(name): value for name, value in entry.items()}
        return msgspec.json.encode(by_id, enc_hook=lambda value: value.tolist())
    if isinstance(entry, bytes):
        return entry
    if not isinstance(entry, str | PathLike):
        raise BadInput("Give a file's path, its bytes, or a dict from id to prediction.")
    try:
        if Path(entry).is_dir():
            return zip_folder(Path(entry))
        check_size(Path(entry).stat().st_size)
        if not Path(f"{Path(entry)}.data").exists():  # where PyTorch puts a model's weights
            return Path(entry).read_bytes()
        from emma.models.packing import read_model  # slow to import

        return read_model(Path(entry))
    except OSError as error:
        raise BadInput(f"{entry} cannot be read: {error.strerror}.") from error


def _under(slug: str, path: str = "") -> str:
    return f"benchmarks/{quote(slug, safe='')}/{path}"


def _of(submission: str, path: str = "") -> str:
    return f"submissions/{quote(submission, safe='')}/{path}"
