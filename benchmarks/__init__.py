"""Speed, memory and calibration benchmarks. `python -m benchmarks` runs them all."""
