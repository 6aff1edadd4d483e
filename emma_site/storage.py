"""Files on disk: uploads, and the styles and scripts. `bucket` keeps uploads in S3 instead."""

from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from django.core.files import File
from django.core.files.storage import FileSystemStorage
from django.core.management import call_command
from whitenoise.storage import CompressedManifestStaticFilesStorage

from emma.disk import replacing
from emma.home import locked

# Megabytes that packages ship and no page uses.
_UNUSED = ["rest_framework", "redoc", "*.map", "*-preset.js"]


class PrivateFolder(FileSystemStorage):
    """Uploads, in a folder that is never served. As in S3, saving replaces a file all at once."""

    def __init__(self, location: Path) -> None:
        super().__init__(location=location, allow_overwrite=True)

    # The method that Django's "How to write a custom storage class" says to override.
    def _save(self, name: str, content: "File[bytes]") -> str:
        with replacing(Path(self.path(name))) as file:
            file.writelines(content.chunks())
        return name


class HashedAssets(CompressedManifestStaticFilesStorage):  # type: ignore[misc]
    """Static files, compressed and named by content hash, so browsers can cache them forever."""

    patterns = ()  # no asset refers to another, and searching them for references is slow


def collect_assets() -> None:
    """Run `collectstatic`, unless no asset has changed since last time."""
    sources = "\n".join(
        f"{storage.path(name)} {storage.size(name)} {storage.get_modified_time(name)}"
        for finder in get_finders()
        for name, storage in finder.list(_UNUSED)
    )
    assert settings.STATIC_ROOT
    record = settings.STATIC_ROOT.with_suffix(".txt")
    with locked("assets"):
        if not (
            settings.STATIC_ROOT.is_dir() and record.exists() and record.read_text() == sources
        ):
            call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=_UNUSED)
            record.write_text(sources)
