"""Conformal calibration: intervals that cover the truth as often as they claim, from a few known answers."""

from stats.conformal.combining import POOLED, combine
from stats.conformal.diagnostics import diagnose
from stats.conformal.intervals import METHODS, calibrate
from stats.conformal.ranks import known_needed
from stats.conformal.splits import evaluate_splits

__all__ = ["METHODS", "POOLED", "calibrate", "combine", "diagnose", "evaluate_splits", "known_needed"]
