import json

import polars as pl
import pytest
from click.testing import CliRunner

from emma.cli.commands.score import command as score
from emma.formats.files import read_dataset
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_predictions
from emma.spec import Spec, Task, TaskKind

WORDS = {
    "cp932": ("東京", "表示"),
    "shift_jis": ("すし、天ぷら", "ソース"),  # with a byte that Windows-1252 lacks
    "gbk": ("北京", "上海"),
    "big5": ("台北", "高雄"),
    "cp949": ("서울", "부산"),
    "cp1251": ("да", "нет"),
    "cp1250": ("Plzeň", "Třebíč"),
    "cp1254": ("Iğdır", "Muş"),
    "mac_roman": ("Malmö", "Zürich"),
}
WESTERN = ("Malmö", "São Paulo")
IDS = pl.Series([f"r{n}" for n in range(20)])
OPEN = Spec((Task("label", TaskKind.CLASS, "accuracy"),))
ACCURACY = (TaskPlan("label", "accuracy"),)
every_page = pytest.mark.parametrize(("page", "words"), WORDS.items())


def table(header, row, words):
    rows = (row.format(n=n, word=words[n % 2], bit=n % 2) for n in range(len(IDS)))
    return "\r\n".join([header, *rows])


def classes(kind, metric, words):
    return Spec((Task("label", kind, metric, words),))


def names_the_cause(message):
    return "not in UTF-8" in message and "Save it as UTF-8" in message


@every_page
def test_open_answers_in_a_code_page_are_refused_in_any_form(refusal, page, words):
    mapping = json.dumps({each: words[n % 2] for n, each in enumerate(IDS)}, ensure_ascii=False)
    for text in (
        table("id,prediction", "r{n},{word}", words),
        table("id|prediction", "r{n}|{word}", words),
        mapping,
    ):
        assert len(set(read_predictions(text.encode(), OPEN, IDS)["label"])) == 2
        assert names_the_cause(refusal(read_predictions, text.encode(page), OPEN, IDS))


def test_the_refusal_gives_the_line_of_a_lone_answer(refusal):
    text = table("id,prediction", "r{n},{word}", "ab").replace("r7,b", "r7,北京")
    assert "Line 9: The answer" in refusal(read_predictions, text.encode("gbk"), OPEN, IDS)


@every_page
def test_garbled_classes_and_ids_are_blamed_on_the_code_page(refusal, page, words):
    spec = classes(TaskKind.CLASS, "accuracy", words)
    raw = table("id,prediction", "r{n},{word}", words).encode(page)
    assert names_the_cause(refusal(read_predictions, raw, spec, IDS))
    raw = f"id,prediction\n{words[0]},a\n{words[1]},b".encode(page)
    assert names_the_cause(refusal(read_predictions, raw, OPEN, pl.Series(words)))


@every_page
def test_the_first_classs_garbled_column_is_not_taken_for_the_positive_one(refusal, page, words):
    spec = classes(TaskKind.PROBABILITY, "brier", words)
    text = table(f"id,{words[0]}", "r{n},0.25", words)
    assert set(read_predictions(text.encode(), spec, IDS)["label"]) == {0.75}
    assert names_the_cause(refusal(read_predictions, text.encode(page), spec, IDS))


@every_page
@pytest.mark.parametrize(
    ("row", "plan"),
    [
        ("r{n},{word},x", LabelPlan(ACCURACY)),
        ("r{n},{word}{n},x", LabelPlan(ACCURACY)),
        ("r{n},{word},x", LabelPlan((TaskPlan("label", "brier"),))),
        ("{word}{n},{bit},x", LabelPlan(ACCURACY)),
        ("r{n},{bit},{word}", LabelPlan(ACCURACY, group="more")),
        ("r{n},{bit},{word}", LabelPlan(ACCURACY, environment="more")),
        ("r{n},{bit},{word}", LabelPlan(ACCURACY, features=("more",))),
    ],
)
def test_nothing_is_sealed_garbled(refusal, page, words, row, plan):
    text = table("id,label,more", row, words)
    assert len(read_dataset(text.encode(), plan).ids) == len(IDS)
    assert names_the_cause(refusal(read_dataset, text.encode(page), plan))


def test_the_refusal_of_labels_quotes_none(refusal):
    raw = table("id,label", "r{n},{word}", WESTERN).encode("cp1252")
    assert "Malm" not in refusal(read_dataset, raw, LabelPlan(ACCURACY))


@pytest.mark.parametrize(("page", "words"), [("cp1252", WESTERN), ("gbk", WORDS["gbk"])])
def test_text_that_does_not_count_may_be_in_any_code_page(page, words):
    text = f"{words[0]}\r\n\r\n" + table(f"id;label;{words[1]}", "r{n};a{bit};{word}", words)
    dataset = read_dataset(text.encode(page), LabelPlan((TaskPlan("label", "accuracy", (), True),)))
    raw = (text := text.replace("label", "prediction")).encode(page)
    predicted = read_predictions(raw, dataset.spec, IDS)["label"]
    assert predicted.tolist() == read_predictions(text.encode(), OPEN, IDS)["label"].tolist()
    assert predicted.tolist() == dataset.labels.values["label"].tolist()


def test_western_text_is_read_where_the_benchmark_bears_it_out():
    plan = LabelPlan((TaskPlan("label", "accuracy", WESTERN),), features=("size",))
    raw = table("id;label;size", "r{n};{word};1\u00a0234,5", WESTERN).encode("cp1252")
    dataset = read_dataset(raw, plan)
    assert dataset.labels.values["label"].tolist() == [0, 1] * 10
    assert dataset.features["size"].unique().to_list() == [1234.5]
    raw = "id;Prédiction\r\nSão Paulo;Malmö\r\nMalmö;São Paulo".encode("cp1252")
    assert read_predictions(raw, dataset.spec, pl.Series(WESTERN))["label"].tolist() == [1, 0]


def test_scoring_reads_western_labels_that_the_predictions_match_and_blames_others(tmp_path):
    def run(words, page):
        text = table("id,label", "{word}{n},{word}", words)
        (labels := tmp_path / "labels.csv").write_bytes(text.encode(page))
        (predictions := tmp_path / "predictions.csv").write_bytes(text.encode())
        arguments = [str(labels), str(predictions), "--metric", "accuracy", "--json"]
        return CliRunner().invoke(score, arguments)

    assert json.loads(run(WESTERN, "cp1252").output)["score"] == 1
    assert "not in UTF-8" in str(run(WORDS["gbk"], "gbk").exception)
