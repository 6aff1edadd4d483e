import hashlib

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emma.errors import BadInput, TooLarge
from emma.scenes import generator_names, get_generator
from emma.scenes.radio.environments import PUBLIC, hidden_environments
from emma.spec import TaskKind

RADIO = get_generator("radio")
SECRET = bytes(range(32))
secrets = st.binary(min_size=32, max_size=32)


def label_digest(dataset):
    digest = hashlib.sha256("\n".join(dataset.ids).encode())
    for values in (*dataset.labels.values.values(), dataset.labels.environments):
        digest.update(values.astype(values.dtype.newbyteorder("<")).tobytes())
    return digest.hexdigest()


def test_a_fixed_secret_gives_the_same_labels_on_every_machine_and_numpy():
    assert label_digest(RADIO.held_out(SECRET, 10_000, features=False)) == (
        "b1717b4e9fdd4e06b0b6c861dc8a7830c142aabc37137d7bb6bb03532d11c69c"
    )


def test_a_fixed_secret_gives_the_same_inputs_to_their_last_digit():
    features = RADIO.held_out(SECRET, 1100).features
    corners = features.select("v00", "h09", "delay7")[[0, -1]].to_numpy()
    np.testing.assert_allclose(corners, [[-73.2, -72.4, -78.7], [-67.2, -84.1, -75.5]], atol=0.11)


def test_there_is_a_task_of_each_kind_in_two_environments():
    dataset = RADIO.held_out(SECRET, 200)
    assert dataset.spec == RADIO.spec
    assert {task.kind for task in RADIO.spec.tasks} == set(TaskKind)
    assert set(dataset.labels.environments) == {0, 1}
    assert set(dataset.features.dtypes) == {pl.Float32}
    assert np.isfinite(dataset.features.to_numpy()).all()


@settings(max_examples=8)
@given(secrets, st.integers(1, 1100))
def test_a_scene_is_the_same_however_many_are_asked_for(secret, rows):
    few, many = RADIO.held_out(secret, rows), RADIO.held_out(secret, 1200).take(np.arange(rows))
    assert label_digest(few) == label_digest(many)
    assert label_digest(few) == label_digest(RADIO.held_out(secret, rows, features=False))
    np.testing.assert_allclose(few.features.to_numpy(), many.features.to_numpy(), atol=0.11)


def test_one_bit_of_the_secret_changes_ids_and_labels():
    first, second = (
        RADIO.held_out(secret, 5000, features=False) for secret in (SECRET, b"\1" + SECRET[1:])
    )
    assert not set(first.ids) & set(second.ids)
    for name, values in first.labels.values.items():
        assert abs(np.corrcoef(values, second.labels.values[name])[0, 1]) < 0.05


def test_a_label_says_nothing_of_its_neighbour_its_id_or_the_other_labels():
    values = RADIO.held_out(SECRET, 20_000, features=False).labels.values.values()
    columns = [np.arange(20_000), *values, *(np.roll(each, 1) for each in values)]
    assert np.abs(np.corrcoef(columns) - np.eye(7)).max() < 0.03


@given(secrets)
def test_hidden_rooms_depend_on_the_secret_and_lie_outside_the_public_ones(secret):
    rooms = hidden_environments(secret)
    assert rooms != hidden_environments(secret + b"another")
    assert rooms["cluttered"].clutter_db > max(each.clutter_db for each in PUBLIC.values())
    assert rooms["distant"].reach > max(each.reach for each in PUBLIC.values())


def test_training_and_practice_share_no_scene():
    train, practice = RADIO.public("train", 500), RADIO.public("practice", 500)
    assert not set(train.features.rows()) & set(practice.features.rows())
    assert not set(train.spec.environments) & set(RADIO.spec.environments)


def test_bad_requests_are_refused():
    with pytest.raises(BadInput, match="32 bytes"):
        RADIO.held_out(b"short", 10)
    with pytest.raises(BadInput, match="at least one"):
        RADIO.held_out(SECRET, 0)
    with pytest.raises(TooLarge):
        RADIO.public("train", 10**9)
    with pytest.raises(BadInput, match="train or practice"):
        RADIO.public("test", 10)
    with pytest.raises(BadInput, match=r"Known: .*radio"):
        get_generator("sonar")


def test_an_installed_package_adds_a_generator_but_cannot_replace_radio(tmp_path, monkeypatch):
    (tmp_path / "sonar_scenes.py").write_text("class Sonar:\n    name = 'sonar'\n")
    info = tmp_path / "sonar_scenes-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: sonar-scenes\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[emma.generators]\nsonar = sonar_scenes:Sonar\nradio = sonar_scenes:Sonar\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert generator_names() == ["radio", "sonar"]
    assert [get_generator(name).name for name in ("radio", "sonar")] == ["radio", "sonar"]
