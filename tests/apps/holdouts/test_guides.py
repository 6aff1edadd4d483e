import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_cross_validation_examples_run_and_find_what_their_data_holds():
    names = {}
    exec("\n".join(blocks("iterating.md", "python")), names)
    # A fifth of the labels are random, and the noise in the sales is 2.
    assert 0.7 < names["estimate"] < 0.9
    assert names["grouped_estimate"] == pytest.approx(names["estimate"], abs=0.04)
    assert 1.8 < names["errors"].mean() < 2.6


def test_the_guides_spreadsheet_imports(holdout):
    [sheet] = blocks("team-lead.md", "csv")
    assert [look.score for look in holdout.preview(sheet).context["new"]] == [0.71, 0.74]
