"""Folders of files, as zips: a team's code, or an organiser's inputs."""

import io
import os
import stat
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from emma.errors import TooLarge
from emma.formats import limits
from emma.formats.archives import ZIP, damage_refused, extract
from emma.problems import quote, refusal

MOST_FILES = 200_000
_LONGEST_NAME, _LONGEST_PATH, _DEEPEST = 255, 1000, 40
_CLUTTER = ("__MACOSX", "__pycache__", "Thumbs.db")


def read_zip(raw: bytes, most_files: int = MOST_FILES) -> dict[str, bytes]:
    """Return a zip's files, by paths that are safe to write under a folder."""
    if not raw.startswith(ZIP):
        raise refusal("The file is not a zip.", "Zip the folder, and send that.")
    if raw.count(b"PK\x01\x02") > most_files:  # before zipfile lists them all in memory
        raise TooLarge(f"The zip holds more than {most_files:,} files and folders.")
    with damage_refused(), zipfile.ZipFile(io.BytesIO(raw)) as archive:
        members = _by_path(archive.infolist())
        if sum(each.file_size for each in members.values()) > limits.unpacking_budget(len(raw)):
            raise limits.too_large_unpacked()
        return {path: extract(archive, member) for path, member in members.items()}


def zip_of(files: Mapping[str, bytes]) -> bytes:
    """Zip files to the same bytes on every machine, so that their hash can be pre-registered."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in sorted(files):
            member = zipfile.ZipInfo(path)
            member.create_system = 3
            archive.writestr(member, files[path])
    return packed.getvalue()


def zip_folder(folder: Path) -> bytes:
    """Zip a folder, without what is hidden, such as `.git` and `.env`, or a virtual environment."""
    paths, size = [], 0
    for top, inner, names in os.walk(folder):
        here = Path(top)
        inner[:] = [n for n in _shown(inner) if not (here / n / "pyvenv.cfg").exists()]
        if linked := next((here / name for name in inner if (here / name).is_symlink()), None):
            raise refusal(f"{linked} is a link to a folder.", "Copy the folder in its place.")
        for path in (here / name for name in _shown(names)):
            paths.append(path)
            limits.check_size(size := size + path.stat().st_size)
    files = filter(Path.is_file, paths)
    return zip_of({path.relative_to(folder).as_posix(): path.read_bytes() for path in files})


def _shown(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith(".") and name not in _CLUTTER]


def _by_path(members: Iterable[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
    found: dict[str, zipfile.ZipInfo] = {}
    for member in members:
        name = member.filename.replace("\\", "/")
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise refusal(f"{quote(name)} lies outside the zip's folder.", "Zip the folder again.")
        if name.endswith("/") or not path.parts or not set(_CLUTTER).isdisjoint(path.parts):
            continue
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFIFO):
            raise refusal(f"{quote(name)} is a link or a device.", "Put the file in its place.")
        longest = max(len(part.encode()) for part in path.parts)
        is_long = longest > _LONGEST_NAME or len(name.encode()) > _LONGEST_PATH
        if is_long or len(path.parts) > _DEEPEST:
            raise refusal(f"The path {quote(name)} is too long.", "Shorten it.")
        if found.setdefault(str(path), member) is not member:
            raise refusal(f"The zip holds {quote(name)} twice.", "Zip the folder again.")
    folders = {str(parent) for path in found for parent in PurePosixPath(path).parents}
    if both := folders.intersection(found):
        raise refusal(f"{quote(min(both))} is both a file and a folder.", "Rename one.")
    if len(folders) > 2 * len(found) + 100:
        raise TooLarge("The zip has far more folders than files.")
    return found
