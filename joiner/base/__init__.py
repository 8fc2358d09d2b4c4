"""What every layer uses: errors, files, arrays, the machine, progress, threads and workers."""

__version__ = "0.3.0"
