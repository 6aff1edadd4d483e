"""A hold-out has no board, so its pages never speak of what only a board needs."""

import re

import pytest
from django.utils.html import strip_tags

from apps.scoring.worker import work
from apps.stewardship.rotation import NewRows, rotate
from tests import world
from tests.holdouts import Holdout

FOREIGN = re.compile(
    r"(?i).{0,50}\b(?:promot|(?:pre-)?regist|admi(?:t|ssion)|rank(?!in\b)|board|baseline|compet|"
    r"disqualif|merge).{0,30}"
)
LINK = re.compile(r'href="(/(?:benchmarks/churn|attempts)/(?!.*?\d/files/|log/\d)[\w/-]*/)"')


def foreign_words(user):
    """Follow every link within the hold-out, and return what was found and the pages read."""
    browser, found = world.browser_of(user), {}
    pages = ["/benchmarks/churn/looks/"]
    for path in pages:
        page = browser.get(path, follow=True)
        assert page.status_code == 200, path
        pages += sorted(set(LINK.findall(page.text)) - set(pages))
        asked = " ".join(re.findall(r'data-confirm="(.*?)"', page.text))
        for words in FOREIGN.findall(f"{strip_tags(page.text)} {asked}"):
            found[words] = path
    return found, pages


@pytest.mark.django_db
def test_no_page_of_a_holdout_speaks_of_ranks_admission_or_pre_registration():
    holdout = Holdout()
    assert foreign_words(holdout.lead)[0] == {}
    holdout.own_up()
    holdout.look(1)
    world.submit(holdout.engineer, holdout.release, world.probe(1))
    assert foreign_words(holdout.engineer)[0] == {}
    rotate(holdout.benchmark, NewRows(world.labels_file(), allow_overlap=True), window_days=3)
    work()
    found, pages = foreign_words(holdout.lead)
    assert found == {}
    assert len(pages) > 20
