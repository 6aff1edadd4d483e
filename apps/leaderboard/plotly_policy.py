"""Lets plotly.js add its two style elements, by their hashes, on the pages that draw a chart."""

import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from csp.decorators import csp_update
from django.contrib.staticfiles import finders


def _style_hashes() -> list[str]:
    """One element is empty. The other changes with plotly's version, so it is read from it."""
    script = Path(str(finders.find("vendor/plotly/plotly.min.js"))).read_bytes()
    styles = [b"", *re.findall(rb"textContent=`(\.maplibregl-map[^`]*)`", script)]
    return [f"'sha256-{b64encode(sha256(style).digest()).decode()}'" for style in styles]


allow_plotly = csp_update({"style-src": _style_hashes()})
