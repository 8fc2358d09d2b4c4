"""What this process may use of the machine."""

import math
import os
import re
import resource
from contextlib import suppress
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
OWN_GROUPS = Path("/proc/self/cgroup")
MEMORY_INFO = Path("/proc/meminfo")


def usable_cpus() -> int:
    """Count the CPUs that both the affinity mask and any container quota allow."""
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [affinity or 1]
    for group in _control_groups("cpu"):
        for files in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
            with suppress(OSError, ValueError):  # no such file, or a quota of "max"
                quota, period = map(int, " ".join((group / f).read_text() for f in files).split())
                if quota > 0:
                    limits.append(math.ceil(quota / period))
    return min(limits)


def usable_memory() -> int:
    """Return the bytes that the machine has to spare, and that any limit allows."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    if MEMORY_INFO.exists() and (
        spare := re.search(r"MemAvailable: *(\d+)", MEMORY_INFO.read_text())
    ):
        limits.append(1024 * int(spare[1]))
    if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        limits.append(address_space)
    for group in _control_groups("memory"):
        for file in "memory.max", "memory.high", "memory.limit_in_bytes":
            with suppress(OSError, ValueError):  # no such file, or a limit of "max"
                limits.append(int((group / file).read_text()))
    return min(limits)


def _control_groups(controller: str) -> list[Path]:
    """Return the folders of this process's control group and of those that contain it."""
    groups = []
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            # Version 1 may mount as `cpu,cpuacct` what it reports as `cpuacct,cpu`.
            mounts = [m for m in CGROUPS.glob("*") if controller in m.name.split(",")]
            for mount in mounts if controllers else [CGROUPS]:
                groups += [mount / folder for folder in (own, *own.parents)]
    return groups
