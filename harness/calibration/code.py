"""Priors as PyMC code, Stan code or JSON. Text from users appears only in comments and JSON strings."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from harness.calibration.names import RAW, variable_names
from harness.calibration.wording import figure, interval, level_text
from stats.priors import parameters

if TYPE_CHECKING:
    from harness.calibration.priors import Priors

JSON_FORMAT = 1

Prior = dict[str, Any]


class _Form(NamedTuple):
    """The quantity is shift + factor * X, where X has this distribution. `arguments` go by PyMC's names."""

    pymc: str
    stan: str
    arguments: dict[str, float]
    shift: float = 0
    factor: float = 1


def _form(prior: Prior) -> _Form:
    loc, scale = prior["loc"], prior["scale"]
    match prior["family"]:
        case "beta":
            return _Form("Beta", "beta", {"alpha": prior["a"], "beta": prior["b"]}, loc, scale)
        case "gamma":
            return _Form("Gamma", "gamma", {"alpha": prior["a"], "beta": 1 / scale}, loc)
        case "lognorm":
            return _Form("LogNormal", "lognormal", {"mu": math.log(scale), "sigma": prior["s"]}, loc)
        case "weibull_max":
            return _Form("Weibull", "weibull", {"alpha": prior["c"], "beta": scale}, loc, -1)
        case _ if not 1e-4 < scale < 1e4:  # NUTS cannot adapt its steps to such a scale
            return _Form("Normal", "normal", {"mu": 0, "sigma": 1}, loc, scale)
        case _:
            return _Form("Normal", "normal", {"mu": loc, "sigma": scale})


def _pymc(priors: "Priors") -> str:
    lines = [*_comments("# ", _header(priors)), "import pymc as pm", "", "with pm.Model() as model:"]
    for name, prior in _named(priors):
        form = _form(prior)
        arguments = ", ".join(f"{key}={_literal(value)}" for key, value in form.arguments.items())
        if (form.shift, form.factor) == (0, 1):
            variable = f'pm.{form.pymc}("{name}", {arguments})'
        else:
            raw = f'pm.{form.pymc}("{name}{RAW}", {arguments})'
            variable = f'pm.Deterministic("{name}", {_literal(form.factor)} * {raw}{_plus(form.shift)})'
        lines += [*_comments("    # ", _description(prior)), f"    {name} = {variable}", ""]
    return "\n".join(lines if priors.fitted.height else [*lines, "    pass", ""])


def _stan(priors: "Priors") -> str:
    declarations, statements = [], []
    for name, prior in _named(priors):
        form = _form(prior)
        bounds = {
            side: prior[end] for side, end in (("lower", "min"), ("upper", "max")) if prior[end] is not None
        }
        # Stan starts near 0 on the unconstrained scale, which may be far from an unbounded quantity.
        transform = bounds or {"offset": prior["loc"], "multiplier": prior["scale"]}
        constraint = ", ".join(f"{key}={_literal(value)}" for key, value in transform.items())
        declarations += [*_comments("  // ", _description(prior)), f"  real<{constraint}> {name};"]
        standard = f"({name}{_plus(-form.shift)})" if form.shift else name
        standard += f" / {_literal(form.factor)}" if form.factor != 1 else ""
        arguments = ", ".join(map(_literal, form.arguments.values()))
        statements.append(f"  target += {form.stan}_lpdf({standard} | {arguments});")
    header = _comments("// ", _header(priors))
    return "\n".join([*header, "parameters {", *declarations, "}", "model {", *statements, "}", ""])


def _json(priors: "Priors") -> str:
    identity = ["dataset", "arm", "question_id", "question"]
    facts = ["unit", "min", "max", "n_known", "calibrated_lower", "calibrated_upper", "mass"]
    document = {
        "format": JSON_FORMAT,
        "method": priors.calibration.method,
        "level": priors.calibration.level,
        "priors": [
            {key: prior[key] for key in identity}
            | {"name": name, "family": prior["family"], "parameters": parameters(prior)}
            | {key: prior[key] for key in [*facts, "fitted_lower", "fitted_median", "fitted_upper"]}
            for name, prior in _named(priors)
        ],
        "skipped": priors.skipped.select(*identity, reason="no_prior").to_dicts(),
    }
    return msgspec.json.format(msgspec.json.encode(document).decode()) + "\n"


WRITERS: dict[str, Callable[["Priors"], str]] = {"pymc": _pymc, "stan": _stan, "json": _json}


def _named(priors: "Priors") -> Iterator[tuple[str, Prior]]:
    return zip(variable_names(priors.fitted["key"]), priors.fitted.iter_rows(named=True), strict=True)


def _header(priors: "Priors") -> list[str]:
    calibration = priors.calibration
    return [
        f"Priors from elicit-harness, fitted to {level_text(calibration.level)} intervals that were "
        f"calibrated by the method {calibration.method}.",
        "The guarantee is the interval's, not the shape's, and holds for questions like the known ones.",
        *(f"No prior for {key}: {why}." for key, why in priors.skipped.select("key", "no_prior").iter_rows()),
    ]


def _description(prior: Prior) -> list[str]:
    unit = f" [{prior['unit']}]" if prior["unit"] else ""
    return [
        f"Question {prior['key']}{unit}: {prior['question'] or '(no text)'}",
        f"Calibrated on {prior['n_known']} known answers of {prior['arm']}: {interval(prior, 'calibrated_')}. "
        f"Fitted: {interval(prior, 'fitted_')}, median {figure(prior['fitted_median'])}.",
    ]


def _comments(marker: str, texts: list[str]) -> list[str]:
    """Every character that could end a line, or hide text, becomes a space."""
    return [marker + "".join(c if c.isprintable() else " " for c in text) for text in texts]


def _literal(number: float) -> str:
    return repr(float(f"{number:z.13g}"))


def _plus(number: float) -> str:
    return f" {'+' if number > 0 else '-'} {_literal(abs(number))}" if number else ""
