from dataclasses import replace

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner

from apps.commands import main
from emma import Holdout
from emma.answers.spelling import answer_hash
from emma.data import Labels
from emma.errors import BadInput
from emma.formats.plan import plan_for
from emma.spec import Spec

CODES = ["0135", "1111", "0079", "1066", "0008", "2000"]
AMOUNTS = [1200, 35, 1_000_000, 70_500, 4321, 8]


@pytest.mark.parametrize(
    "spell",
    [
        "{:,}",
        "{:09}",
        "{:,.2f}",
        "tensor({})",
        "tensor({}.)",
        "tensor([{}], device='cuda:0')",
        "np.int64({})",
        "np.str_('{}')",
        "array([{}], dtype=int32)",
        "tf.Tensor({}, shape=(), dtype=int64)",
        "[np.int64({})]",
        "b'{}'",
        "({},)",
    ],
)
def test_numbers_match_by_value_whichever_side_spells_them_so(spell, dataset_of, score_of):
    spelt = [spell.format(n) for n in AMOUNTS]
    assert score_of(dataset_of(AMOUNTS), [spell.format(9999), *spelt[1:]]) == 5 / 6
    assert score_of(dataset_of(spelt), [9999, *AMOUNTS[1:]]) == 5 / 6


def test_other_thousands_marks_match_and_other_numbers_do_not(dataset_of, score_of):
    labels = [1234567, 1234, 123456, 12, 1500, "-7"]
    assert score_of(dataset_of(labels), ["1 234 567", "1'234", "1,23,456", "1,2", "1.5", 7]) == 0.5


def test_lost_zeros_match_in_a_file_and_in_a_holdout(dataset_of, score_of):
    assert score_of(dataset_of(CODES), [135, 1111, 79.0, 1066, 9, 2000]) == 5 / 6
    assert Holdout(CODES * 20).submit([int(code) for code in CODES] * 20).score == 1


def test_zeros_count_where_they_tell_two_labels_apart(dataset_of, score_of):
    dataset = dataset_of(["0100", "100", "7", "8"])
    assert dataset.spec.tasks[0].option("match") == "text"
    assert score_of(dataset, ["100", "0100", "7", "8"]) == 0.5


def test_labels_that_mix_thousands_marks_still_match_by_value(dataset_of, score_of):
    assert score_of(dataset_of(["1,000", "1000", "5"]), ["1000", "1,000", "5"]) == 1


def test_the_organiser_may_make_zeros_or_case_count(dataset_of, score_of):
    assert score_of(dataset_of(CODES, match="text"), ["135", *CODES[1:]]) == 5 / 6
    assert score_of(dataset_of(["Ab", "Cd"], match="text"), ["ab", "Cd"]) == 1
    assert score_of(dataset_of(["Ab", "Cd"], match="exact"), ["ab", "Cd"]) == 0.5


@pytest.mark.parametrize(
    ("labels", "match", "predictions", "cause"),
    [
        (CODES, "text", map(int, CODES), "labels are numbers with leading zeros"),
        (AMOUNTS, "text", map("{:,}".format, AMOUNTS), "predictions are numbers with thousands"),
        (AMOUNTS, "exact", map("tensor({})".format, AMOUNTS), "inside a wrapper"),
        (AMOUNTS, None, map("The answer is {}".format, AMOUNTS), "labels are plain numbers"),
        ([1.5, 2.5, 3.5, 4], None, ["1,5", "2,5", "3,5", 4], "decimal comma"),
        (["cat", "dog", "hen"], None, map("tensor({})".format, range(3)), "are numbers"),
    ],
)
def test_a_file_that_plainly_cannot_match_is_refused(
    labels, match, predictions, cause, dataset_of, score_of
):
    dataset = dataset_of(labels, match=match)
    with pytest.raises(BadInput, match=cause):
        score_of(dataset, predictions)
    assert score_of(dataset, ["0"] * len(labels)) == 0  # the sample file always passes


def test_a_task_sealed_before_the_choice_keeps_its_rule(dataset_of, score_of):
    stored = b'{"tasks":[{"name":"label","kind":"class","metric":"accuracy","numerals":"whole"}]}'
    spec = msgspec.json.decode(stored, type=Spec)
    labels = Labels({"label": np.array(list(map(answer_hash, CODES)))})
    dataset = replace(dataset_of(CODES), spec=spec, labels=labels)
    assert msgspec.json.encode(spec) == stored
    assert score_of(dataset, CODES) == 1
    assert score_of(dataset, map(int, CODES)) == 0.5
    assert plan_for(spec.tasks[0], None).options == (("match", "text"),)


@pytest.mark.parametrize(("option", "score"), [([], 0.75), (["--match", "text"], 0.5)])
def test_the_command_offers_the_choice(tmp_path, option, score):
    (labels := tmp_path / "labels.csv").write_text("id,label\na,0135\nb,0079\nc,1111\nd,1200\n")
    (sent := tmp_path / "sent.csv").write_text("id,prediction\na,135\nb,0079\nc,1111\nd,5\n")
    arguments = ["score", str(labels), str(sent), "--metric", "accuracy", "--json", *option]
    assert msgspec.json.decode(CliRunner().invoke(main, arguments).stdout)["score"] == score


def test_a_choice_that_would_do_nothing_is_refused(dataset_of):
    with pytest.raises(BadInput, match="does not apply to mae"):
        dataset_of(AMOUNTS, "mae", match="text")
    with pytest.raises(BadInput, match="give no classes"):
        dataset_of("ab", match="text", classes=("a", "b"))
