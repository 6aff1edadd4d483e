"""Uploaded files, kept in a folder that is never served."""

from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from emma.home import replacing


class PrivateFolder(FileSystemStorage):
    """Behaves like S3: saving to a name replaces its content, all at once and durably."""

    def __init__(self, location: Path) -> None:
        super().__init__(location=location, allow_overwrite=True)

    def _save(self, name: str, content: "File[bytes]") -> str:
        with replacing(Path(self.path(name))) as file:
            file.writelines(content.chunks())
        return name
