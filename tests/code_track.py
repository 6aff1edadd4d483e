"""Scripts, inputs and releases for the tests of the code track."""

import csv
import io
import struct
import zlib

import numpy as np

from apps.benchmarks.models import Benchmark
from apps.benchmarks.services.creation import create_benchmark
from apps.benchmarks.services.releases import open_release
from emma.formats.folders import zip_of
from emma.formats.labels import read_labels
from emma.formats.plan import LabelPlan, TaskPlan
from emma.terms import CodeTerms, Terms, Track
from tests import world

PLAN = LabelPlan((TaskPlan("label", "accuracy"),), features=("text",))
WORDS = np.array([["purrs", "naps", "climbs"], ["barks", "fetches", "digs"]])


def texts(seed=0, prefix="row"):
    """Rows of an id, a text that fits its label four times in five, and the label."""
    rng = np.random.default_rng(seed)
    said = WORDS[world.guesses(seed, 0.8), rng.integers(0, 3, world.ROWS)]
    labels = world.CLASSES[world.TRUTH]
    return [
        (f"{prefix}-{i}", f"it {word} secret{rng.integers(10**9)}", label)
        for i, (word, label) in enumerate(zip(said, labels, strict=True))
    ]


def table(rows, header=("id", "text", "label")):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue().encode()


def script(first="", dog="barks fetches digs"):
    """Code that says `dog` for these words, after running the line `first` with `rows` at hand."""
    source = f"""
import csv, os, sys, time
rows = list(csv.DictReader(open(sys.argv[1] + "/inputs.csv")))
hidden = "secret" in rows[0]["text"]
{first}
with open(sys.argv[2], "w") as out:
    print("id,prediction", file=out)
    for row in rows:
        print(row["id"], "dog" if row["text"].split()[1] in {dog!r} else "cat", sep=",", file=out)
"""
    return zip_of({"predict.py": source.encode()})


def sealed(slug="pets", *, seconds=5, split=None, downloads=None, **roles):
    dataset = read_labels(table(texts()), PLAN)
    options = {"split": split} if split else {}
    terms = Terms(dataset.spec, track=Track.CODE, code=CodeTerms(seconds, 256), **options)
    benchmark = Benchmark(slug=slug, title="Pets", per_day=20, budget=100)
    return create_benchmark(benchmark, dataset, terms, downloads=downloads, **roles)


def opened(**options):
    return open_release(sealed(**options))


def png(pixels):
    """A grey PNG with no filter, so that `IMAGE_MODEL` can read it with NumPy alone."""

    def chunk(kind, data):
        crc = zlib.crc32(kind + data)
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", crc)

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *pixels.shape[::-1], 8, 0, 0, 0, 0))
    data = zlib.compress(np.pad(pixels.astype(np.uint8), ((0, 0), (1, 0))).tobytes())
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def images(seed, truth=world.TRUTH):
    """Noisy 8 by 8 pictures, in which a dog's upper half is a little brighter."""
    pixels = np.random.default_rng(seed).integers(0, 200, (len(truth), 8, 8))
    pixels[:, :4] += 20 * truth[:, None, None]
    return pixels


IMAGE_MODEL = b"""
import sys, zlib
from pathlib import Path
import numpy as np
weights = np.load("weights.npy")
with open(sys.argv[2], "w") as out:
    print("id,prediction", file=out)
    for path in Path(sys.argv[1]).iterdir():
        pixels = np.frombuffer(zlib.decompress(path.read_bytes()[41:]), np.uint8).reshape(8, 9)
        score = np.append(pixels[:, 1:], 1) @ weights
        print(path.stem, "dog" if score > 0.5 else "cat", sep=",", file=out)
"""


def image_model():
    """A zip of a linear model, and the weights to predict with at home."""
    seen = np.c_[images(1).reshape(-1, 64), np.ones(world.ROWS)]
    weights, saved = np.linalg.lstsq(seen, world.TRUTH)[0], io.BytesIO()
    np.save(saved, weights)
    return zip_of({"predict.py": IMAGE_MODEL, "weights.npy": saved.getvalue()}), weights
