import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from emma.advice.publishing import check_files, check_rows, without_repeats
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan

N, TRAINING = 400, 600
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
NAMES = np.array(["cat", "dog", "owl"])
rng = np.random.default_rng(0)


def rows(count, ids):
    """Labelled rows with a weak input, a coarse one and an irrelevant one."""
    codes = rng.integers(0, 3, count)
    inputs = {"x": codes + rng.normal(size=count), "z": rng.random(count).round(3)}
    return pl.DataFrame({"id": ids, **inputs, "age": rng.integers(18, 90, count)}).with_columns(
        label=NAMES[codes]
    )


def csv(frame, **options):
    return frame.write_csv(**options).encode()


def sealed(frame, metric="accuracy", features=()):
    return read_labels(csv(frame), LabelPlan((TaskPlan("label", metric),), "id", features=features))


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def tarred(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, member in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(member)
            archive.addfile(info, io.BytesIO(member))
    return content.getvalue()


def parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


def images(form, frame):
    return {form.format(**row): PNG for row in frame.iter_rows(named=True)}


def spoilt(values, share):
    """Exactly this share of the values is replaced by another one."""
    values, distinct = np.array(values), np.unique(values)
    for row in rng.choice(len(values), round(share * len(values)), replace=False):
        values[row] = rng.choice(distinct[distinct != values[row]])
    return values


def shuffled(frame):
    return frame.sample(fraction=1, shuffle=True, seed=1)


def commented(frame):
    return b"".join(b"# " + line for line in csv(frame, include_header=False).splitlines(True))


def coded(frame):
    return frame.with_columns(pl.col("label").replace_strict({"cat": 7, "dog": 2, "owl": 5}))


def outcome(findings):
    return "refused" if findings.leaks else "confirm" if findings.unchecked else "passes"


HELD = rows(N, [f"row-{i}" for i in range(N)])
TRAIN = rows(TRAINING, [f"train-{i}" for i in range(TRAINING)])
COUNTED = HELD.with_columns(id=pl.int_range(N))
OWN_COUNTER = TRAIN.with_columns(id=pl.int_range(TRAINING))
PAIRS = HELD["id", "label"]
SETS = {
    "named": sealed(HELD, features=("x", "z", "age")),
    "bare": sealed(PAIRS),
    "counted": sealed(COUNTED, features=("x", "z", "age")),
}
MIXED = shuffled(pl.concat([TRAIN, HELD[200:210]]))
IMAGES = images("images/{id}.png", HELD)

LEAKS = {
    "labels among many images": lambda: zipped(
        IMAGES | images("{id}.png", TRAIN) | {"labels.csv": csv(PAIRS)}
    ),
    "a folder for each class": lambda: zipped(images("data/{label}/{id}.png", HELD)),
    "folders named by a code": lambda: tarred(images("{label}/deep/{id}.jpg", coded(HELD))),
    "one class in a folder": lambda: zipped(images("a/{id}.png", HELD.filter(label="cat"))),
    "label after the id": lambda: zipped(images("{id}_{label}.png", HELD)),
    "code before the id": lambda: zipped(images("x/{label}.{id}.png", coded(HELD))),
    "a text beside each image": lambda: zipped({f"{i}.txt": y for i, y in PAIRS.rows()}),
    "a record beside each image": lambda: zipped(
        {f"{i}.json": json.dumps({"w": i, "label": y}, indent=1) for i, y in PAIRS[:12].rows()}
    ),
    "hidden, under an image's name": lambda: zipped({".a/b.png": csv(PAIRS), "c.png": PNG}),
    "nested archives": lambda: zipped({"a.tgz": tarred({"b.gz": gzip.compress(csv(PAIRS))})}),
    "bzip2": lambda: bz2.compress(csv(PAIRS)),
    "xz": lambda: lzma.compress(csv(PAIRS), preset=0),
    "Parquet": lambda: parquet(PAIRS),
    "JSON Lines": lambda: PAIRS.write_ndjson().encode(),
    "a JSON object": lambda: json.dumps(dict(PAIRS.rows())).encode(),
    "UTF-16": lambda: PAIRS.write_csv(separator="\t").encode("utf-16"),
    "no header": lambda: csv(PAIRS, include_header=False),
    "corrected": lambda: csv(PAIRS.with_columns(label=spoilt(HELD["label"], 0.025))),
    "renamed, recoded, shuffled": lambda: csv(shuffled(coded(PAIRS).select(k="label", n="id"))),
    "ids as paths": lambda: csv(PAIRS.with_columns(id="IMG/" + pl.col("id") + ".png")),
    "labels alone": lambda: csv(HELD.select("label")),
    "ten rows among many": lambda: csv(MIXED),
    "ten recoded rows among many": lambda: csv(coded(MIXED)),
    "some labels among blanks": lambda: csv(
        PAIRS.with_columns(label=pl.when(pl.int_range(N) < 15).then("label").otherwise(pl.lit("?")))
    ),
    "some labels in a sample file": lambda: csv(
        PAIRS.with_columns(pl.when(pl.int_range(N) < 30).then("label").otherwise(pl.lit("cat")))
    ),
    "labels on one line": lambda: zipped({"y.txt": " ".join(HELD["label"]), "a.png": PNG}),
    "rows in comments": lambda: csv(TRAIN) + commented(HELD[:30]),
    "labels in a comment": lambda: f"# answers: {','.join(HELD['label'])}\n".encode() + csv(TRAIN),
    "empty folders": lambda: zipped(dict.fromkeys(images("{label}/{id}/", HELD), b"")),
    "an empty folder for each row": lambda: zipped(
        dict.fromkeys(images("{id}/", HELD) | images("{id}/{label}/", HELD), b"")
    ),
    "one class's ids": lambda: csv(HELD.filter(label="owl").select("id")),
}
LEAKS_BY_INPUTS = {
    "no ids": lambda: csv(shuffled(HELD.drop("id"))),
    "no ids or names": lambda: csv(shuffled(HELD).select(a="x", b="z", c="age", d="label")),
    "rounded": lambda: csv(shuffled(HELD.drop("id"))[:90], float_precision=2),
    "rounded to three digits": lambda: csv(
        MIXED.drop("id").with_columns(pl.col("x", "z").round_sig_figs(3))
    ),
    "numbered rows in comments": lambda: csv(OWN_COUNTER) + commented(COUNTED[:30]),
    "comments in UTF-16": lambda: (csv(TRAIN) + commented(HELD[:30])).decode().encode("utf-16"),
    "ten renumbered rows": lambda: csv(MIXED.with_columns(id=pl.int_range(len(MIXED)))),
}
HONEST = {
    "a training set": lambda: csv(TRAIN),
    "one with its own counter": lambda: csv(OWN_COUNTER),
    "one of the same size": lambda: csv(OWN_COUNTER[:N]),
    "one with no ids": lambda: csv(TRAIN.drop("id")),
    "a small one with no ids, rounded": lambda: csv(TRAIN[:200].drop("id"), float_precision=1),
    "one with comments": lambda: b"# Pets, version 2\n" + csv(TRAIN[9:]) + commented(TRAIN[:9]),
    "the inputs": lambda: csv(HELD.drop("label")),
    "a sample file": lambda: csv(PAIRS.with_columns(label=pl.lit("cat"))),
    "good predictions": lambda: csv(PAIRS.select("id", guess=spoilt(HELD["label"], 0.08))),
    "images": lambda: zipped(IMAGES | {"README.md": b"# Pets\n\nOne image, one row.\n" * 9}),
    "training images by class": lambda: zipped(
        images("d/train/{label}/{id}.png", OWN_COUNTER) | images("d/test/{id}.png", COUNTED)
    ),
    "a text for each row": lambda: zipped({f"{i}.txt": f"A pet\n{i}" for i in HELD["id"]}),
}
UNCLEAR = {
    "an unknown form": lambda: b"\x93NUMPY\1\0" + bytes(50),
    "one inside an archive": lambda: zipped({"a.png": PNG, "b.pkl": b"\x80\x04\x95\0\0"}),
    "a damaged archive": lambda: zipped(IMAGES)[:-30],
    "a bomb": lambda: gzip.compress(bytes(40_000_000)),
    "archives nested too deep": lambda: zipped({"a": nested(7)}),
    "ids in prose": lambda: " ".join(f"{i} is a {y}." for i, y in PAIRS.rows()).encode(),
    "ids in XML": lambda: "".join(f"<r>{i}</r>\n<y>{y}</y>\n" for i, y in PAIRS.rows()).encode(),
    "labels in an unknown order": lambda: csv(shuffled(HELD.drop("id"))),
    "some rows in an unknown order": lambda: csv(shuffled(HELD.drop("id"))[:150]),
    "images in the order of labels": lambda: zipped(images("{id}.png", HELD.sort("label"))),
    "an older version": lambda: csv(PAIRS.with_columns(label=spoilt(HELD["label"], 0.3))),
    "a column for each class": lambda: csv(PAIRS.to_dummies("label")),
}


def nested(depth):
    return zipped({"a": nested(depth - 1)}) if depth else PNG


def checked(raw, held="named"):
    return check_files([SETS[held]], [("file", raw)])


@pytest.mark.parametrize("case", LEAKS)
def test_a_file_that_tells_labels_is_refused_without_quoting_one(case):
    findings = checked(LEAKS[case](), "bare")
    assert outcome(findings) == "refused"
    assert not any(name in str(findings) for name in NAMES)


@pytest.mark.parametrize("held", ["named", "counted"])
@pytest.mark.parametrize("case", LEAKS_BY_INPUTS)
def test_rows_are_known_by_their_inputs_too(case, held):
    assert outcome(checked(LEAKS_BY_INPUTS[case](), held)) == "refused"


@pytest.mark.parametrize("case", HONEST)
def test_an_honest_file_passes(case):
    findings = check_files([SETS["named"], SETS["counted"]], [("file", HONEST[case]())])
    assert outcome(findings) == "passes"


@pytest.mark.parametrize("case", UNCLEAR)
def test_what_cannot_be_cleared_needs_confirming(case):
    assert outcome(checked(UNCLEAR[case](), "bare")) == "confirm"


def test_numbered_images_by_class_are_found_beside_training_images_of_the_same_numbers():
    members = images("train/{label}/{id}.png", OWN_COUNTER) | images(
        "t/{label}/{id:05}.png", COUNTED
    )
    assert outcome(checked(zipped(members), "counted")) == "refused"


def test_held_out_rows_are_found_among_training_rows_with_the_same_ids():
    parts = {"train": OWN_COUNTER, "test": COUNTED}
    both = pl.concat(rows.select("id", "label", split=pl.lit(n)) for n, rows in parts.items())
    assert outcome(checked(csv(shuffled(both)), "counted")) == "refused"


@pytest.mark.parametrize("seed", range(3))
def test_ten_rows_of_two_classes_are_found_and_a_training_set_without_them_passes(seed):
    labels = np.random.default_rng(seed).choice(["no", "yes"], 2400, p=[0.8, 0.2])
    frame = pl.DataFrame({"id": range(2400), "label": labels})
    held = [sealed(frame[:400])]
    assert outcome(check_files(held, [("a", csv(frame[400:]))])) == "passes"
    with_ten = pl.concat([frame[400:], frame[100:110]])
    assert outcome(check_files(held, [("a", csv(with_ten))])) == "refused"


PRICES, COINS = np.exp(rng.normal(size=N)), rng.integers(0, 2, N)
RARE, ANSWERS = (rng.random(N) < 0.08).astype(int), [f"word {i * 7}" for i in range(N)]
NOISE = rng.normal(size=N)
INPUTS = {
    "rescaled": (PRICES, 3 - PRICES * 1000, "refused"),
    "a logarithm": (PRICES, np.log(PRICES), "refused"),
    "a rounded logarithm": (PRICES, np.log(PRICES).round(1), "refused"),
    "ranks": (PRICES, PRICES.argsort().argsort(), "refused"),
    "98% of a quantity": (PRICES, spoilt(PRICES, 0.02), "refused"),
    "98% of its logarithm": (PRICES, np.log(spoilt(PRICES, 0.02)), "refused"),
    "98% of a class": (COINS, spoilt(COINS, 0.02), "refused"),
    "98% of a rare class": (RARE, 5 - spoilt(RARE, 0.02), "refused"),
    "98% of open answers": (ANSWERS, spoilt(ANSWERS, 0.02), "refused"),
    "a class with jitter": (COINS, COINS + NOISE / 50, "refused"),
    "95% of a class": (COINS, spoilt(COINS, 0.05), "confirm"),
    "90% of a class": (COINS, spoilt(COINS, 0.1), "passes"),
    "a good measurement": (PRICES, PRICES * np.exp(NOISE / 20), "passes"),
    "a good separator": (COINS, COINS + NOISE / 4, "passes"),
    "what the class is a threshold of": ((NOISE > 0).astype(int), NOISE, "passes"),
    "a mostly constant flag": (RARE, (rng.random(N) < 0.005).astype(int), "passes"),
}


@pytest.mark.parametrize("case", INPUTS)
def test_an_input_column_is_refused_only_if_it_is_a_copy(case):
    labels, column, expected = INPUTS[case]
    frame = pl.DataFrame({"id": HELD["id"], "label": labels, "input": column})
    dataset = sealed(frame, "rmse" if labels is PRICES else "accuracy", ("input",))
    assert outcome(check_rows(dataset)) == expected
    assert outcome(check_files([dataset], [("a", csv(shuffled(frame.drop("label"))))])) == expected


@pytest.mark.parametrize("form", ["{label}_{id}.jpg", "{label}/{id}", "{id}{label}"])
def test_ids_that_spell_the_label_are_refused(form):
    dataset = replace(SETS["bare"], ids=pl.Series(list(images(form, COUNTED))))
    assert outcome(check_rows(dataset)) == "refused"


def test_numbered_labels_in_comments_are_found_beside_a_table_of_another_shape():
    raw = commented(COUNTED["id", "label"]) + csv(COUNTED.drop("label"))
    assert outcome(checked(raw, "counted")) == "refused"


@pytest.mark.parametrize("form", ["{}", "img{}.png", "{:04}"])
def test_ids_in_the_order_of_the_labels_stop_the_sealing(form):
    frame = PAIRS.sort("label").with_columns(id=pl.Series(map(form.format, range(N))))
    assert "order of their labels" in str(check_rows(sealed(shuffled(frame))).unchecked)


def test_a_training_set_passes_once_the_rows_that_repeat_held_out_ones_are_left_out():
    training = OWN_COUNTER.with_columns(pl.col("id") + N, note=pl.lit("two\nlines"))
    copies = pl.concat([COUNTED[:5]] * 3).with_columns(pl.col("id") + 5000, note=pl.lit("a\nb"))
    raw = csv(pl.concat([training[:7], copies, training[7:]]))
    assert "15 rows of the table are held-out ones: numbers 8, 9," in str(checked(raw).leaks)
    assert without_repeats([SETS["named"]], raw) == (csv(training), 15)
    assert outcome(checked(csv(training))) == "passes"
    for whole in csv(HELD), csv(training), parquet(MIXED):
        assert without_repeats([SETS["named"]], whole) == (whole, 0)


@pytest.mark.parametrize(("blocks", "stops"), [("aaaabbbb", True), ("aabbaabb", False)])
def test_groups_of_one_label_stop_the_sealing_only_if_the_groups_are_in_order(blocks, stops):
    rows = [(n, blocks[n // 500], n // 500) for n in range(4000)]
    raw = csv(pl.DataFrame(rows, ["id", "label", "block"], orient="row"))
    dataset = read_labels(raw, LabelPlan((TaskPlan("label", "accuracy"),), "id", group="block"))
    assert bool(check_rows(dataset).unchecked) == stops
