"""Uploaded files, kept in an S3-compatible bucket."""

from typing import Any, ClassVar

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from storages.backends.s3 import S3Storage

# By default a silent endpoint holds a request for five tries of a minute each.
_CLIENT = Config(
    connect_timeout=3,
    read_timeout=20,
    retries={"mode": "standard", "total_max_attempts": 2},
    max_pool_connections=32,  # the default of 10 is fewer than the server's threads
    # Not every compatible store takes the trailing checksums that boto3 sends by default.
    request_checksum_calculation="when_required",
)


class Bucket(S3Storage):  # type: ignore[misc]
    client_config = _CLIENT
    transfer_config = TransferConfig(use_threads=False, num_download_attempts=2)
    file_overwrite = True
    max_memory_size = 16 * 2**20  # a larger download waits on disk
    # Otherwise "inputs.csv.gz" is marked as encoded, and a store may unpack it.
    object_parameters: ClassVar = {"ContentType": "application/octet-stream"}

    def _open(self, name: str, mode: str = "rb") -> Any:
        try:
            return super()._open(name, mode)
        except FileNotFoundError:
            # S3 answers 404 for a missing bucket too. Then this raises, and counts as an outage.
            self.connection.meta.client.head_bucket(Bucket=self.bucket_name)
            raise
