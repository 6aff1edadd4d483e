"""Tells an outage of the database, disk or bucket from a bug in EMMA."""

import errno
import sqlite3

from django.db import Error, InterfaceError, OperationalError

from apps.audit.clock import ClockJumped

_DISK = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO}
_S3_PACKAGES = {"boto3", "botocore", "s3transfer"}  # by name: they are slow to import
_READ_ONLY = "25006"  # PostgreSQL's answer from a standby, during a failover
_PAST_A_LIMIT = "54"  # this class is about one statement, and waiting would not help it


def is_outage(error: BaseException | None) -> bool:
    """True if the same work should succeed later, once the service is back."""
    if isinstance(error, ClockJumped):
        return True
    if isinstance(error, Error):
        state = getattr(error.__cause__, "sqlstate", None) or ""
        bad_sql = getattr(error.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
        if bad_sql or state.startswith(_PAST_A_LIMIT):
            return False
        return isinstance(error, OperationalError | InterfaceError) or state == _READ_ONLY
    if type(error).__module__.partition(".")[0] in _S3_PACKAGES:
        return True
    return isinstance(error, OSError) and error.errno in _DISK
