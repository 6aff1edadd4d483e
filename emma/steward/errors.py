"""Why the worker cannot go on."""


class Stopped(Exception):
    """The server did what an honest one never does. Nothing is signed until the steward acts."""


class Away(Exception):
    """The server cannot be reached just now, or did not take an answer. Worth trying again."""


class Denied(Exception):
    """The server will not serve this token. Trying again cannot help."""
