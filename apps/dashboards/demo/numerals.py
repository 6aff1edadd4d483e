"""The demo's text benchmark: numbers written out in words. Everything in it is generated here."""

from collections.abc import Callable, Iterable
from random import Random

from apps.benchmarks.models import Benchmark
from apps.benchmarks.services.creation import create_benchmark
from apps.benchmarks.services.publishing import add_download
from apps.benchmarks.services.releases import open_release
from apps.dashboards.demo.cast import IMPROVERS, Cast, free_address
from emma.advice.inputs import with_inputs
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.references import zip_references
from emma.terms import Terms, Track

_DESCRIPTION = """\
Write each number out in English words, as a speech synthesiser must. `inputs.txt` has one number a
line. Upload a text file with one answer a line, in the same order. To try it at once, upload
`example-predictions.txt`.

The score is BLEU against two references, one British and one American, so both *four hundred and
six* and *four hundred six* are right. The numbers are random, and each team is a few simple rules.
This demo's labels are no secret.
"""
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


def play(cast: Cast) -> None:
    numbers = Random(0).sample(range(1000, 1_000_000), 600)

    def file(write: Callable[[int], str]) -> bytes:
        return _lines(map(write, numbers))

    plan = LabelPlan((TaskPlan(None, "bleu"),))
    references = zip_references([file(_in_words), file(lambda n: _in_words(n, " and "))])
    dataset, _ = with_inputs(
        read_labels(references, plan), plan, Track.PREDICTIONS, "numbers.txt", file("{:,}".format)
    )
    benchmark = Benchmark(
        slug=free_address("numerals"),
        title="Numbers in words",
        description=_DESCRIPTION,
        per_day=25,
        budget=100,
    )
    release = create_benchmark(
        benchmark, dataset, Terms(dataset.spec), operator=cast.operator, steward=cast.steward
    )
    add_download(release, "example-predictions.txt", file(lambda n: _in_words(n - n % 100)))
    release = open_release(release, cast.operator)
    attempts: list[tuple[str, str, Callable[[int], str]]] = [
        (
            "Linear Thinkers",
            "Digit by digit",
            lambda n: " ".join(_in_words(int(d)) for d in str(n)),
        ),
        (IMPROVERS, "Groups of three", lambda n: f"{_in_words(n // 1000)} {_in_words(n % 1000)}"),
        (IMPROVERS, "With thousands", lambda n: _in_words(n).replace("forty", "fourty")),
    ]
    for team, note, write in attempts:
        cast.submit(team, release, file(write), note=note)
    cast.promote_best(IMPROVERS, release, 1)


def _in_words(number: int, before_tens: str = " ") -> str:
    for size, name in ((1000, "thousand"), (100, "hundred")):
        if number >= size:
            count, rest = divmod(number, size)
            start, gap = (
                f"{_in_words(count, before_tens)} {name}",
                " " if rest > 99 else before_tens,
            )
            return start + gap + _in_words(rest, before_tens) if rest else start
    if number < 20:
        return _SMALL.split()[number]
    tens = _TENS.split()[number // 10 - 2]
    return f"{tens}-{_in_words(number % 10)}" if number % 10 else tens


def _lines(texts: Iterable[str]) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode()
