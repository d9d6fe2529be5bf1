"""Ask language models for interval estimates, score them, and calibrate them."""

__version__ = "0.1.0"
