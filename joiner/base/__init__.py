"""What every layer uses: errors, files, the machine, progress, workers and the tokeniser."""

__version__ = "0.2.0"
