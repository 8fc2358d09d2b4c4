"""What every layer uses: errors, files, the machine, progress, workers and the tokeniser."""
