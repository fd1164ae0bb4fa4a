"""A small tmpfs owned by the harness, which can safely be filled."""

import errno
import os
import subprocess
from contextlib import contextmanager


@contextmanager
def mount_tmpfs(directory, megabytes):
    """Mount a tmpfs at `directory` and yield whether that succeeded. If not, it is an ordinary directory."""
    directory.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=755", "tmpfs", directory]
    mounted = subprocess.run(command, capture_output=True).returncode == 0
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", directory], check=True)


def fill_disk(directory):
    """Allocate every free block under `directory`. Call it again to allocate blocks that were freed since."""
    assert directory.is_mount(), "Only the harness's own disk may be filled"
    with (directory / "ballast").open("ab", buffering=0) as filler_file:
        allocation_size = 2**24
        while allocation_size >= 4096:
            try:
                os.posix_fallocate(filler_file.fileno(), os.fstat(filler_file.fileno()).st_size, allocation_size)
            except OSError as error:
                assert error.errno == errno.ENOSPC, error
                allocation_size //= 8


def free_disk_space(directory):
    (directory / "ballast").unlink()
