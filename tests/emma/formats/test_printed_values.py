"""What pandas, NumPy, PyTorch, R and spreadsheets leave in a file never changes its meaning."""

import polars as pl
import pytest

from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.predictions import read_prediction_file

IDS = [f"r{n}" for n in range(12)]
SENTENCES = [f"one cat, on mat {n}" for n in range(12)]


def table(column, cells, ids=IDS):
    return pl.DataFrame({"id": ids, column: cells}).write_csv()


def sealed(metric, labels, ids=IDS):
    return read_labels(table("label", labels, ids).encode(), LabelPlan((TaskPlan(None, metric),)))


def read(dataset, text):
    file = read_prediction_file(text.encode(), dataset.spec, dataset.ids)
    return file.predictions["label"].tolist()


@pytest.mark.parametrize(
    ("classes", "column"),
    [
        *((("ham", "spam"), name) for name in ("p0", "proba_0", "X0", "class0", "prob_zero")),
        (("0", "1"), "V0"),
        (("1", "2"), "X1"),
        (("-1", "1"), "X.1"),
        (("benign", "malignant"), "prob_ben"),
    ],
)
def test_a_column_that_points_to_the_first_class_is_not_read_as_the_second(
    classes, column, refusal
):
    dataset = sealed("roc_auc", classes * 6)
    assert "either class" in refusal(read, dataset, table(column, [0.25] * 12))


@pytest.mark.parametrize("column", ["0", "model_v1.0", "run10", "proba_1", "pred"])
def test_other_names_give_the_positive_class(column):
    dataset = sealed("roc_auc", ["ham", "spam"] * 6)
    assert read(dataset, table(column, [0.25] * 12)) == [0.25] * 12


def test_a_row_counter_is_the_id_only_where_nothing_contradicts_it(refusal):
    counted, mixed = (sealed("mae", [1, 2, 3], ids) for ids in ([0, 1, 2], [2, 0, 1]))
    plain = ",prediction\n0,5\n1,6\n2,7\n"
    assert read(counted, plain) == [5, 6, 7]
    assert read(mixed, ",prediction\n2,5\n0,6\n1,7\n") == [5, 6, 7]
    assert "counts the rows" in refusal(read, mixed, plain)
    named = ",image,prediction\n0,2.png,5\n1,0.png,6\n2,1.png,7\n"
    assert "counts the rows" in refusal(read, counted, named)


def test_points_between_tabs_are_decimals_unless_they_could_set_off_thousands(refusal):
    dataset = sealed("mae", [1, 2], ["a", "b"])
    assert read(dataset, "id\tprediction\na\t1.533\nb\t848.000\n") == [1.533, 848]
    assert "ambiguous" in refusal(read, dataset, "id\tprediction\na\t1.533\nb\t848\n")


def test_a_tensor_on_any_device_is_its_number():
    cells = ["tensor(0.5, device='cuda:0')", "np.int64(3)"] * 6
    assert read(sealed("mae", range(12)), table("prediction", cells)) == [0.5, 3] * 6


@pytest.mark.parametrize(
    "cell",
    [
        "[np.int64(7), np.int64(3)]",
        "[np.str_('7'), np.str_('3')]",
        "tensor([7, 3], device='cuda:0')",
        "[tensor(7, device='cuda:0'), tensor(3, device='cuda:0')]",
        "array([7, 3], dtype=int32)",
        "[7. 3.]",
        "7.0 3.0",
        'c("7", "3")',
    ],
)
def test_a_printed_list_gives_its_members(cell):
    text = table("prediction", [cell] * 12)
    assert read(sealed("map@2", ["3 7"] * 12), text) == ["\n7\n3"] * 12
    assert read(sealed("jaccard", ["3 7"] * 12), text) == [("3", "7")] * 12


def test_an_empty_set_is_read_and_a_missing_or_shortened_one_is_refused(refusal):
    dataset = sealed("jaccard", ["3 7"] * 12)
    assert read(dataset, table("prediction", ["()", "character(0)", "set()"] * 4)) == [()] * 12
    assert "leave the cell empty" in refusal(read, dataset, table("prediction", ["NA", "3"] * 6))
    assert "cut short" in refusal(read, dataset, table("prediction", ["[3 4 ... 7]"] * 12))


@pytest.mark.parametrize(
    ("metric", "form"),
    [
        ("wer", "['{}']"),
        ("exact_match", "b'{}'"),
        ("exact_match", "{}.0"),
        ("numeric_match", "{},5"),
        ("numeric_match", "tensor({}, device='cuda:0')"),
    ],
)
def test_text_in_a_wrapper_that_would_count_against_it_is_refused(metric, form, refusal):
    text = table("prediction", [form.format(n) for n in range(12)])
    assert "Write each answer alone" in refusal(read, sealed(metric, range(12)), text)


def test_a_wrapper_is_text_if_the_labels_have_it_or_the_metric_ignores_it():
    cells = [f"{n}.0" for n in range(12)]
    for dataset in sealed("exact_match", cells), sealed("numeric_match", range(12)):
        assert read(dataset, table("prediction", cells)) == cells


def test_the_quotes_and_row_numbers_of_a_csv_file_are_never_scored_as_words(refusal):
    dataset, quoted = sealed("wer", SENTENCES), "".join(f'"{each}"\n' for each in SENTENCES)
    assert "first line `prediction`" in refusal(read, dataset, quoted)
    assert read(dataset, f"prediction\n{quoted}") == SENTENCES
    numbered = "".join(f"{n},a cat\n" for n in range(12))
    assert "no ids" in refusal(read, dataset, numbered)
    spoken = ['"Yes."', '"No."', '"Why?"', *SENTENCES[3:]]
    assert read(dataset, "\n".join(spoken)) == spoken


@pytest.mark.parametrize("metric", ["map@2", "jaccard"])
@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("[('03', 0.9), ('07', 0.2)]", "flat list"),
        ("{'03': 0.9, '07': 0.2}", "flat list"),
        ("[['03', '07']]", "flat list"),
        ("3 7", "leading zeros"),
    ],
)
def test_a_list_that_plainly_cannot_match_is_refused(metric, cell, cause, refusal):
    dataset = sealed(metric, ["03 07"] * 12)
    assert cause in refusal(read, dataset, table("prediction", [cell] * 12))
    assert len(read(dataset, table("prediction", ["03 11"] * 12))) == 12


def test_labels_that_were_run_together_are_not_scored_as_one(refusal):
    dataset = sealed("jaccard", ["cat dog", "dog"] * 6)
    assert "together" in refusal(read, dataset, table("prediction", ["cat/dog", "dog"] * 6))
    assert read(dataset, table("prediction", ["owl dog"] * 12)) == [("dog", "owl")] * 12


@pytest.mark.parametrize("form", ["{:02}.01.2024", "2024-01-{:02} 00:00:00"])
def test_dates_in_another_form_than_the_labels_are_refused(form, refusal):
    dataset = sealed("accuracy", [f"2024-01-{n + 1:02}" for n in range(12)])
    text = table("prediction", [form.format(n + 1) for n in range(12)])
    assert "dates written as" in refusal(read, dataset, text)


def test_a_column_of_another_quantile_is_refused(refusal):
    dataset = sealed("pinball@0.1", range(12))
    for column in ("q0.9", "P90", "quantile_0.5"):
        assert "names the quantile" in refusal(read, dataset, table(column, range(12)))
    for column in ("q0.1", "P10", "prediction", "0"):
        assert read(dataset, table(column, range(12))) == list(range(12))


def test_labels_beside_the_predictions_of_several_tasks_are_not_scored(refusal):
    frame = pl.DataFrame({"id": IDS, "wind": range(12), "rain": range(12)})
    plan = LabelPlan((TaskPlan("wind", "mae"), TaskPlan("rain", "mae")))
    dataset = read_labels(frame.write_csv().encode(), plan)
    both = frame.with_columns(wind_pred=1, rain_pred=2).write_csv()
    assert "`wind_pred` or `wind`" in refusal(read, dataset, both)
