"""Makes the files that are published when a release opens. None holds a held-out label."""

import msgspec

from emma import models
from emma.custody.statements import INPUTS_FILE, SAMPLE_FILE, SIGNATURE_FILE
from emma.data import Dataset
from emma.formats.sample import sample_file
from emma.ledger.events.releases import ReleaseSealed
from emma.scenes import get_generator, labelled_csv
from emma.terms import Track

TRAINING_ROWS, PRACTICE_ROWS = 8000, 2000


def public_files(dataset: Dataset, seal: ReleaseSealed) -> dict[str, bytes]:
    files = {}
    if seal.terms.track is Track.MODELS:
        files[SIGNATURE_FILE] = msgspec.json.encode(models.signature_of(dataset))
    else:
        files[SAMPLE_FILE] = sample_file(dataset.spec, dataset.ids)
        if dataset.features is not None:
            inputs = dataset.ids.alias("id").to_frame().hstack(dataset.features)
            files[INPUTS_FILE] = inputs.write_csv().encode()
    if seal.generator:
        generator = get_generator(seal.generator)
        files["train.csv"] = labelled_csv(generator.public("train", TRAINING_ROWS))
        files["practice.csv"] = labelled_csv(generator.public("practice", PRACTICE_ROWS))
    return files
