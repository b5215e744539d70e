"""hyptool beside the scripts that people run instead: `python -m benchmarks [WORD...]`."""
