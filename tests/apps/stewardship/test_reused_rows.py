"""Only a reserve of unused rows gives a test score."""

import re
from io import BytesIO

import pytest

from apps.scoring.worker import work
from apps.stewardship.rescoring import start_round
from apps.stewardship.rotation import NewRows, rotate
from apps.stewardship.tasks import keep_schedule
from emma.ledger.files import verify_file
from emma.ledger.report import Pins
from tests import world

pytestmark = pytest.mark.django_db

HERE, API = "/benchmarks/pets/", "/api/v1/benchmarks/pets/"
CLAIM = re.compile(r'(?<!no figure here is a )test score|"test"(?!:)|-test\.|,test,', re.I)


@pytest.mark.parametrize("is_holdout", [False, True])
def test_nothing_calls_a_figure_on_reused_rows_a_test_score(steward, is_holdout):
    benchmark = world.opened(steward=steward, is_holdout=is_holdout).benchmark
    rotate(benchmark, NewRows(world.labels_file(), allow_overlap=True), window_days=0)
    work()
    keep_schedule()
    release, ada = benchmark.releases.get(number=2), world.person(team="Owls")
    attempt = world.submit(ada, release, world.predictions(0))
    start_round(world.close(release), steward)
    work()

    pages = [f"{HERE}{page}/" for page in ("about", "submit", "rescoring", "log")]
    pages += [attempt.get_absolute_url(), f"{API}rescorings/", f"{API}verdict/"]
    if is_holdout:
        pages += [f"{HERE}looks/2/{page}" for page in ("", "looks.csv", "memo/")]
    else:
        pages += [f"{HERE}teams/{attempt.entrant.uid}/", f"{API}leaderboard/"]
        ends = ("", "embed/", "before-and-after/", "board.csv", "board.json")
        pages += [f"{HERE}releases/2/{page}" for page in ends]
    browser, program = world.browser_of(ada), world.api(ada)
    claims = {}
    for page in [*pages, f"{API}audit/export/"]:
        answer = (program if page.startswith(API) else browser).get(page)
        assert answer.status_code == 200, page
        content = answer.getvalue()
        if found := CLAIM.findall(content.decode() + answer.get("Content-Disposition", "")):
            claims[page] = found
    assert claims == {}
    assert b'"kind":"validation"' in content
    assert verify_file(BytesIO(content), Pins()).counts["rows"]
