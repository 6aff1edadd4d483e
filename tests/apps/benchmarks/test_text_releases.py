"""Later releases and corrections of a benchmark whose labelled file has no ids."""

import pytest

from apps.benchmarks.custody import embedded
from apps.benchmarks.labelled import read_new_rows
from apps.benchmarks.services.publishing import add_download
from emma.custody.checks import check_overlap
from emma.custody.corrections import draft_correction
from emma.errors import BadInput
from tests import world

pytestmark = pytest.mark.django_db


def lines(numbers):
    return "".join(f"Sentence number {n * 7919} is here.\n" for n in numbers).encode()


@pytest.fixture
def release():
    return world.sealed(labels=lines(range(200)), metric="chrf")


def test_line_numbers_do_not_make_new_rows_old_but_the_same_references_do(release):
    def overlap(numbers):
        rows = read_new_rows(release.benchmark, lines(numbers))
        return check_overlap(embedded(), [release.seal], rows, allow=True)

    assert (overlap(range(200, 400)), overlap(range(50, 250))) == (0, 150)


def test_a_correction_cannot_drop_a_line_and_so_move_the_rest(release):
    rows = read_new_rows(release.benchmark, lines([*range(190), *range(191, 200)]))
    with pytest.raises(BadInput, match="199 items where 200 were sealed"):
        draft_correction(embedded(), release.seal, 1, rows, "")


def test_the_references_cannot_be_published(release):
    with pytest.raises(BadInput, match="label"):
        add_download(release, "dev.txt", lines(range(200)))
    add_download(release, "train.txt", lines(range(200, 400)))
