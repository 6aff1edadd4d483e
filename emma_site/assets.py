"""Styles and scripts, compressed and named by content so that browsers keep them for good."""

from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from django.core.management import call_command
from whitenoise.storage import CompressedManifestStaticFilesStorage

from emma.home import locked

# Megabytes that packages ship and no page uses.
UNUSED = ["rest_framework", "datasets", "templates", "widgetbundle.js", "*.map", "*-preset.js"]


class HashedAssets(CompressedManifestStaticFilesStorage):  # type: ignore[misc]
    patterns = ()  # no asset refers to another, and searching plotly for references is slow


def collect() -> None:
    """Does nothing unless an asset has changed since last time."""
    sources = "\n".join(
        f"{storage.path(name)} {storage.size(name)} {storage.get_modified_time(name)}"
        for finder in get_finders()
        for name, storage in finder.list(UNUSED)
    )
    assert settings.STATIC_ROOT
    record = settings.STATIC_ROOT.with_suffix(".txt")
    with locked("assets"):
        if not (
            settings.STATIC_ROOT.is_dir() and record.exists() and record.read_text() == sources
        ):
            call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=UNUSED)
            record.write_text(sources)
