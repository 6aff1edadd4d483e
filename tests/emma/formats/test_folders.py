"""Zips of code and of inputs, and how files are matched to rows."""

import io
import stat
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emma.advice.inputs import merge_hidden_inputs
from emma.custody.checks import check_release
from emma.errors import BadInput
from emma.formats.folders import read_zip, zip_folder, zip_of
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.models.code import read_code
from emma.models.inputs import held_out_inputs
from emma.sandbox import staged
from emma.terms import Track
from tests import code_track, world

PLAN = LabelPlan((TaskPlan("label", "accuracy"),))


def zipped(*names, mode=stat.S_IFREG, content=b"x"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in names:
            member = zipfile.ZipInfo(name)
            member.external_attr = mode << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("raw", "said"),
    [
        (lambda: b"print(1)", "not a zip"),
        (lambda: zipped("../a"), "outside"),
        (lambda: zipped("/a"), "outside"),
        (lambda: zipped("a\\..\\..\\b"), "outside"),
        (lambda: zipped("a", mode=stat.S_IFLNK), "a link"),
        (lambda: zipped("a", "./a"), "twice"),
        (lambda: zipped("a", "a/b"), "both a file and a folder"),
        (lambda: zipped("a" * 300), "too long"),
        (lambda: zipped("a", content=bytes(40_000_000)), "too large"),
        (lambda: zipped("predict.py")[:-30], "damaged"),
    ],
)
def test_a_zip_that_is_unsafe_to_unpack_is_refused(raw, said):
    with pytest.raises(BadInput, match=said):
        read_code(raw())


@settings(max_examples=60, derandomize=True)
@given(st.sets(st.text("ab./\\é", min_size=1, max_size=6), max_size=4))
def test_whatever_is_accepted_unpacks_inside_its_folder(names):
    try:
        files = read_zip(zipped(*names))
    except BadInput:
        return
    with staged(files.items()) as folder:
        written = (each for each in folder.parent.rglob("*") if each.is_file())
        assert {each.relative_to(folder).as_posix() for each in written} == set(files)


def test_a_folder_that_was_zipped_from_outside_is_taken():
    raw = zipped("mine/predict.py", "mine/model/a", "__MACOSX/mine/._predict.py")
    assert set(read_code(raw)) == {"predict.py", "model/a"}


def test_a_folder_is_sent_without_its_secrets_and_always_with_one_hash(tmp_path):
    for name in "predict.py", ".env", ".git/config", "env/pyvenv.cfg", "__pycache__/a.pyc":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    assert zip_folder(tmp_path) == zip_of({"predict.py": b"x"})


def with_folder(files, labels=b"id,label\na,cat\nb,dog\n"):
    return merge_hidden_inputs(read_labels(labels, PLAN), PLAN, "inputs.zip", zip_of(files))


@pytest.mark.parametrize(
    ("paths", "table"),
    [
        (["x/a.png", "x/b.png"], None),
        (["a/1.png", "b/1.png"], None),
        (["x/7.png", "x/9.png"], b"id,file\na,7.png\nb,9.png\n"),
    ],
)
def test_a_row_is_given_its_own_files_and_no_other(paths, table):
    files = dict.fromkeys([*paths, "labels.txt"], b"x") | ({"inputs.csv": table} if table else {})
    dataset = with_folder(files)
    assert "1 belong to no row" in dataset.read_as
    assert set(held_out_inputs(dataset.take([1])).files) - {"inputs.csv"} == {paths[1]}


def test_a_row_with_no_file_is_named():
    with pytest.raises(BadInput, match="no file for the ids `b`"):
        with_folder({"a.png": b"", "c.png": b""})


def test_folders_that_are_named_after_the_labels_are_refused():
    image = code_track.png(code_track.images(0)[0])
    files = {f"{name}/row-{i}.png": image for i, name in enumerate(world.CLASSES[world.TRUTH])}
    assert check_release(with_folder(files, world.labels_file()), Track.CODE, {}).leaks
