"""From answers to calibrated intervals and priors, and new questions through a saved calibration."""

from harness.calibration.asking import Asked, ask
from harness.calibration.calibration import Calibration, calibrate
from harness.calibration.priors import Priors, fit_priors

__all__ = ["Asked", "Calibration", "Priors", "ask", "calibrate", "fit_priors"]
