"""Metrics, conformal calibration, comparisons and prior fitting: polars in, polars out, no I/O."""
