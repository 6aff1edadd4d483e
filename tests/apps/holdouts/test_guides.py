import math
import re
from pathlib import Path

import pytest
from scipy import integrate, stats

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
    [sheet] = blocks("memo.md", "csv")
    assert [look.score for look in holdout.preview(sheet).context["new"]] == [0.71, 0.74]


def best(k):
    return integrate.quad(lambda u: stats.norm.ppf(u ** (1 / k)), 0, 1, epsabs=1e-5)[0]


def test_the_guides_table_of_the_best_of_k_draws_is_right():
    lines = re.findall(r"(?m)^\| (?:k|`best\(k\)`) \|(.*)\|", (DOCS / "memo.md").read_text())
    counts, values = ([float(cell) for cell in line.split("|")] for line in lines)
    assert values == pytest.approx([best(k) for k in counts], abs=0.0006)


def test_the_guides_formulas_give_the_memos_figures_after_earlier_looks(holdout):
    holdout.own_up("date,score\n" + "2024-03-04,0.78\n" * 39)
    holdout.look(1)
    holdout.look(2, 0.8)
    holdout.decide()
    page = holdout.get("holdout_memo", estimate="0.7")
    memo, [formulas] = page.context["memo"], blocks("memo.md", "python")
    lines = re.findall(r'<th scope="row" class="wrap">.*?</tr>', page.text)
    assert len(lines) == 3
    for line, reading in zip(lines, memo.readings, strict=True):
        score, error, rows, looks, likely, most, less = re.findall(r"<td[^>]*>(.*?)</td>", line)
        earlier, _, looks = looks.rpartition(" + ")
        assert float(error) == pytest.approx(reading.exposure.standard_error, abs=0.0006)
        names = {"sqrt": math.sqrt, "ln": math.log, "best": best, "all_rows": 800}
        names |= {"error": reading.exposure.standard_error, "gap": float(score) - 0.7}
        exec(
            formulas,
            names,
            found := {"rows": int(rows), "earlier": int(earlier or 0), "looks": int(looks)},
        )
        by_hand = [
            found["likely_optimism"],
            found["at_most"],
            float(score) - found["likely_optimism"],
        ]
        assert list(map(float, (likely, most, less))) == pytest.approx(by_hand, abs=0.0011)
    assert memo.questions[0].rows == pytest.approx(found["fresh_rows"], rel=0.05)
