"""The seccomp filter. It denies system calls that escape the namespaces or the memory limit."""

import errno
import mmap
import socket
import tempfile
from functools import cache

from emma.sandbox.limits import RunnerUnavailable

_DENIED = (
    # These hold memory that belongs to no process and to none of the run's files.
    *("memfd_create", "memfd_secret", "shmget", "msgget", "semget", "mq_open", "io_uring_setup"),
    # The kernel's keyrings are inherited.
    *("add_key", "keyctl", "request_key"),
    # These could take over the first process, whose end is what ends all the others.
    *("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd"),
    # These would let one run leave marks in the page cache for a later run to read.
    *("fadvise64", "mincore", "readahead"),
    # No model needs these, and attacks on the kernel often do.
    *("bpf", "perf_event_open", "userfaultfd", "syslog"),
)


@cache
def compiled_filter() -> bytes:
    try:
        import pyseccomp as seccomp  # here, since it exists only on Linux and loads a C library
    except (ImportError, RuntimeError):
        raise RunnerUnavailable(
            "The sandbox needs libseccomp and its binding: "
            "apt install libseccomp2, and pip install pyseccomp."
        ) from None
    rules, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.ENOSYS)
    for name in _DENIED:
        rules.add_rule(refuse, name)
    # Shared anonymous pages stay in memory when they are unmapped, and are then counted nowhere.
    shared = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS
    rules.add_rule(refuse, "mmap", seccomp.Arg(3, seccomp.MASKED_EQ, shared, shared))
    # Some later families, such as a virtual machine's line to its host, ignore network namespaces.
    later_family = seccomp.Arg(0, seccomp.GT, socket.AF_INET6)
    rules.add_rule(seccomp.ERRNO(errno.EAFNOSUPPORT), "socket", later_family)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
