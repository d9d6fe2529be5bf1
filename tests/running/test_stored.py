"""What earlier releases stored must open whole. Add a folder for each new format, and never edit an old one."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import harness
from harness.calibration import Calibration


@pytest.fixture(params=sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return Path(shutil.copytree(request.param, tmp_path / "stored"))


def test_a_stored_run_gives_its_answers_and_makes_no_new_call(stored):
    columns = ["question_id", "arm", "outcome", "value", "lower", "upper", "truth", "text", "cost_usd"]
    expected = pl.read_csv(stored / "answers.csv", columns=columns).select(columns)
    assert_frame_equal(harness.load_answers(stored / "run").table.select(columns), expected)
    forecast = harness.dry_run(stored / "spec.toml", stored / "run")
    assert (forecast.calls, forecast.stored) == (0, expected.height)


def test_a_stored_calibration_gives_its_intervals(stored):
    columns = ["question_id", "calibrated_lower", "calibrated_upper"]
    expected = pl.read_csv(stored / "intervals.csv", columns=columns)
    assert_frame_equal(Calibration.load(stored / "calibration.json").table.select(columns), expected)
