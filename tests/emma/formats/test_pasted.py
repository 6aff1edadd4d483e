import pytest

from emma.errors import BadInput
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan

PLAN = LabelPlan((TaskPlan(None, "mae"),))


@pytest.mark.parametrize(
    "raw",
    [
        b"| id | label |\n|:---|---:|\n| a | 1 |\n| b | -2 |\n",
        b" id | label\n----+------\n a  |     1\n b  |    -2\n",
        b"id  label\n--  -----\na   1\nb   -2\n",
        b"id,label\r\na,1\r\nb,-2\r\n\x1a",
    ],
)
def test_rules_and_end_marks_are_not_rows(raw):
    dataset = read_labels(raw, PLAN)
    assert dataset.ids.to_list() == ["a", "b"]
    assert dataset.labels.values["label"].tolist() == [1, -2]


def test_lines_saved_as_one_cell_are_refused_as_such():
    with pytest.raises(BadInput, match="whole line is in quotes"):
        read_labels(b'"id,label"\n"a,1"\n"b,2"\n', PLAN)


def test_a_remedy_for_many_rows_is_said_once():
    with pytest.raises(BadInput) as refused:
        read_labels(b"id,label\na,x\nb,y\nc,z\n", PLAN)
    assert str(refused.value).count("is not a number") == 3
    assert str(refused.value).count("Give digits") == 1
