"""The server's format check, run where the file is."""

from collections.abc import Callable

import msgspec

from emma import models
from emma.client.answers import Benchmark
from emma.custody.statements import SAMPLE_FILE, SIGNATURE_FILE
from emma.errors import BadInput
from emma.formats.predictions import read_prediction_file
from emma.formats.sample import read_sample_ids
from emma.terms import Track


def check_locally(
    benchmark: Benchmark, download: Callable[[str], bytes], file: bytes, column: str
) -> str:
    if not (benchmark.terms and benchmark.rows and benchmark.files):
        raise BadInput(f"{benchmark.slug} has not opened, so there is nothing to check against.")
    if benchmark.terms.track is Track.PREDICTIONS:
        ids = read_sample_ids(download(SAMPLE_FILE))
        return read_prediction_file(file, benchmark.terms.spec, ids, column).read_as
    signature = msgspec.json.decode(download(SIGNATURE_FILE), type=models.Signature)
    batch = models.practice_batch(signature)
    models.check_model(file, signature, batch, held_out_rows=benchmark.rows)
    return ""
