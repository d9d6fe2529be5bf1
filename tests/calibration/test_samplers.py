"""Generated code in the real tools. HARNESS_PYMC_PYTHON and HARNESS_STANC name them if they are elsewhere."""

import json
import os
import subprocess
import sys

import pytest
from scipy import stats

import harness
from tests.calibration.domains import every_support

pytestmark = pytest.mark.samplers

SAMPLE = """
import json
draws = pm.sample(1000, chains=1, model=model, random_seed=1, progressbar=False).posterior
print(json.dumps({name: draws[name].values.ravel().tolist() for name in draws.data_vars}))
"""


@pytest.fixture(scope="module")
def priors():
    return harness.fit_priors(every_support())


def run(*command):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_pymc_samples_the_fitted_distributions(priors, tmp_path):
    (script := tmp_path / "priors.py").write_text(priors.code("pymc") + SAMPLE, encoding="utf-8")
    draws = json.loads(
        run(os.environ.get("HARNESS_PYMC_PYTHON", sys.executable), script).stdout.splitlines()[-1]
    )
    described = json.loads(priors.code("json"))["priors"]
    assert len(described) == priors.table.height
    for prior in described:
        assert (
            stats.kstest(draws[prior["name"]], priors.distributions[prior["question_id"]].cdf).statistic < 0.1
        )


def test_stan_compiles_without_a_warning(priors, tmp_path):
    (program := tmp_path / "priors.stan").write_text(priors.code("stan"), encoding="utf-8")
    assert not run(os.environ.get("HARNESS_STANC", "stanc"), program).stderr
    assert program.with_suffix(".hpp").exists()
