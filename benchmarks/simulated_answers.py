"""Simulated answers with known effects, for tests and benchmarks. No model gave them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import polars as pl

from harness.answers.schema import ANSWER_SCHEMA


@dataclass(frozen=True)
class SimulatedArm:
    """`noise` is the spread of the arm's log errors, and `stated` the spread that its intervals claim."""

    model: str
    effort: str | None = None
    web_search: bool = False
    variant: str | None = None
    model_family: str | None = None
    model_size: float | None = None
    thinking: bool | None = None
    noise: float = 0.3
    stated: float = 0.1
    invalid: float = 0.0
    share_asked: float = 1.0
    usd_per_answer: float | None = 0.001

    @property
    def label(self) -> str:
        return ":".join(filter(None, [self.model, self.effort, self.variant, "search" * self.web_search]))


def paper_design() -> list[SimulatedArm]:
    """Nine thinking models at three efforts, two controls and four search arms: size helps, search hurts."""
    arms = []
    for family, sizes in (("alder", 3), ("birch", 3), ("cedar", 2), ("dogwood", 1)):
        for size, name in enumerate(("small", "medium", "large")[3 - sizes :], 4 - sizes):
            model = {"model": f"sim/{family}-{name}", "model_family": family, "model_size": size}
            noise, price = 0.6 / size, 0.0003 * 3**size / sizes
            for step, effort in enumerate(("low", "medium", "high"), 1):
                settings = {"noise": noise, "invalid": 0.2 / size, "usd_per_answer": price * step}
                arms.append(SimulatedArm(**model, effort=effort, thinking=True, **settings))
            if name == "large":
                settings = {"noise": 1.6 * noise, "share_asked": 0.25, "usd_per_answer": 8 * price}
                arms.append(SimulatedArm(**model, effort="low", thinking=True, web_search=True, **settings))
    return arms + [SimulatedArm(f"sim/{name}", "none", thinking=False, noise=0.4) for name in ("elm", "fir")]


def simulate(
    arms: Sequence[SimulatedArm], questions: int = 100, *, datasets: int = 1, repeats: int = 1, seed: int = 0
) -> pl.DataFrame:
    """An answers table of `questions` per dataset. Some questions are harder than others for every arm."""
    random = np.random.default_rng(seed)
    asked = _questions(questions, datasets, random)
    settings = pl.DataFrame([asdict(arm) | {"arm": arm.label} for arm in arms], infer_schema_length=None)
    rows = (
        settings.join(asked, how="cross", maintain_order="left_right")
        .filter(pl.col("position") < pl.col("share_asked") * questions)
        .join(pl.DataFrame({"repeat": range(repeats)}), how="cross", maintain_order="left_right")
    )
    error, spread, draw = (pl.lit(f(size=rows.height)) for f in (random.normal, random.normal, random.random))
    valid = draw >= pl.col("invalid")
    centre = pl.col("latent") + pl.col("noise") * pl.col("hardness") * error
    reach = 1.96 * pl.col("stated") * pl.col("hardness") * (0.2 * spread).exp()
    effort = pl.col("effort").cast(pl.String)
    thought = effort.replace_strict({"low": 200, "medium": 900, "high": 3000}, default=0) * (0.5 + draw)
    rows = rows.with_columns(
        value=pl.when(valid).then(_on_scale(centre)),
        lower=pl.when(valid).then(_on_scale(centre - reach)),
        upper=pl.when(valid).then(_on_scale(centre + reach)),
        outcome=pl.when(valid).then(pl.lit("ok")).otherwise(pl.lit("declined")),
        reason=pl.when(~valid).then(pl.lit("no estimate in the reply")),
        reasoning_tokens=thought,
        output_tokens=thought + 20,
        searches=pl.when("web_search").then(2),
        served_model="model",
        cost_usd="usd_per_answer",
    ).with_columns(text=pl.format("{}, {}, {}", "value", "lower", "upper").fill_null("I cannot say."))
    return rows.select(
        (pl.col(name) if name in rows.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in ANSWER_SCHEMA.items()
    )


def _questions(questions: int, datasets: int, random: np.random.Generator) -> pl.DataFrame:
    index = pl.int_range(pl.len())
    percent = index // questions % 2 == 0
    return (
        pl.DataFrame({"latent": random.normal(size=questions * datasets)})
        .with_columns(
            hardness=np.exp(0.4 * random.normal(size=questions * datasets)),
            position=index % questions,
            dataset=pl.format("simulated-{}", index // questions + 1),
            question_id=pl.format("q{}", index),
            question=pl.format("What is the simulated quantity for subgroup {}?", index),
            template=pl.format("t{}", index % 5),
            kind=pl.when(percent).then(pl.lit("percent")).otherwise(pl.lit("number")),
            min=0.0,
            max=pl.when(percent).then(100.0),
            n=800,
        )
        .with_columns(truth=_on_scale(pl.col("latent")))
    )


def _on_scale(latent: pl.Expr) -> pl.Expr:
    percent = pl.col("kind") == "percent"
    return pl.when(percent).then(100 / (1 + (0.7 - latent).exp())).otherwise(50 * latent.exp()).round(3)
