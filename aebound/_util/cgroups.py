"""The memory limit that Linux's control groups put on this process, as in a container or a Slurm job."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

# Above `memory.high` a process is not killed, but it all but stops.
_LIMITS = {"cgroup": ("memory.limit_in_bytes",), "cgroup2": ("memory.max", "memory.high")}


def memory_limit(process: Path = Path("/proc/self")) -> int | None:
    """The least limit, in bytes, of the process's own group and those above it."""
    limits = [text.strip() for file in _limit_files(process) for text in _lines(file)]
    return min((int(limit) for limit in limits if limit.isdecimal()), default=None)


def _limit_files(process: Path) -> Iterator[Path]:
    groups = {}
    for line in _lines(process / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _lines(process / "mountinfo"):
        mount, _, system = line.partition(" - ")
        if (kind := system.partition(" ")[0]) in groups:
            # A container may be shown only a branch of the tree.
            branch, folder = mount.split(" ")[3:5]
            own = groups[kind].relative_to(branch) if groups[kind].is_relative_to(branch) else PurePosixPath()
            yield from (Path(folder, group, name) for group in (own, *own.parents) for name in _LIMITS[kind])


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes()).splitlines()
    return []
