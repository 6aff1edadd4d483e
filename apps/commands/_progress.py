"""What the commands that copy an installation's data share."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from apps.scoring.outages import is_outage
from emma.errors import BadInput


@contextmanager
def copying(failure: str) -> Iterator[Callable[[str], None]]:
    """Yields `advance(stage)`, which counts on a terminal. Trouble with a disk is one line."""
    done: Counter[str] = Counter()
    with Console(stderr=True).status("Starting") as status:

        def advance(stage: str) -> None:
            done[stage] += 1
            status.update(f"{stage}: {done[stage]:,}")

        try:
            yield advance
        except Exception as error:
            if isinstance(error, OSError) or is_outage(error):
                raise BadInput(f"{failure} {error}") from error
            raise
