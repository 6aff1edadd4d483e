import msgspec
import numpy as np
import pytest

from emma.custody.custodian import Custodian
from emma.custody.keys import Tampered
from emma.custody.storage import Upload, encrypt_upload, upload_path
from emma.custody.vault import Generated, Vault
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.formats.sample import read_sample_ids
from emma.ledger.digests import pack
from emma.ledger.signing import signed_by
from emma.scenes import get_generator
from emma.terms import Terms


class Memory(dict):
    read, write = dict.__getitem__, dict.__setitem__


def sorted_by_label(rows=400):
    lines = "".join(f"id{i:04},{'aardvark' if i < rows // 2 else 'zebra'}\n" for i in range(rows))
    return read_labels(f"id,label\n{lines}".encode(), LabelPlan((TaskPlan(None, "accuracy"),)))


@pytest.fixture
def store():
    return Memory()


@pytest.fixture
def custodian(store):
    return Custodian(b"k" * 32, store)


@pytest.fixture
def seal(custodian):
    dataset = sorted_by_label()
    signed = custodian.seal("r1", dataset, Terms(dataset.spec))
    assert signed_by(signed.statement.signing_key, signed.statement, signed.signature)
    return signed.statement


def test_nothing_is_stored_in_the_clear_or_opens_under_another_key(store, seal):
    assert seal.part_rows == (100, 100, 200)
    assert not any(word in blob for blob in store.values() for word in (b"zebra", b"id0001"))
    with pytest.raises(Tampered):
        Custodian(b"x" * 32, store).hold(seal)


def test_the_samples_order_tells_nothing_of_the_files(custodian, seal):
    ids = read_sample_ids(custodian.hold(seal).open().files["sample.csv"])
    original_places = [int(name[2:]) for name in ids]
    assert sorted(original_places) == list(range(400))
    assert abs(np.corrcoef(original_places, range(400))[0, 1]) < 0.25


def test_labels_swapped_after_sealing_are_caught_even_with_the_key(custodian, seal):
    store = custodian.release_store("r1")
    vault = msgspec.msgpack.decode(store.get("vault"), type=Vault)
    table = msgspec.structs.replace(vault.table, values=pack({"label": np.zeros(400, np.int32)}))
    store.put("vault", msgspec.msgpack.encode(msgspec.structs.replace(vault, table=table)))
    with pytest.raises(Tampered, match="not the one that was sealed"):
        custodian.hold(seal)


def test_an_upload_other_than_the_logged_one_is_not_scored(custodian, store, seal):
    logged, swapped = (Upload(b"salt", pack({"label": np.full(400, k, np.int32)})) for k in (0, 1))
    store[upload_path("r1", "a1")] = encrypt_upload(swapped, seal, "a1")
    with pytest.raises(Tampered, match="not the upload that the log records"):
        custodian.hold(seal).predictions.produce("a1", logged.digest)


def test_generated_labels_are_never_stored(custodian):
    seal = custodian.seal(
        "r2", Generated("radio", 400), Terms(get_generator("radio").spec)
    ).statement
    assert (
        msgspec.msgpack.decode(custodian.release_store("r2").get("vault"), type=Vault).table is None
    )
    files = custodian.hold(seal).open().files
    columns = files["inputs.csv"].partition(b"\n")[0].decode().split(",")
    assert not {task.name for task in seal.terms.spec.tasks} & set(columns)
