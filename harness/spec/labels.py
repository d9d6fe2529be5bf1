"""A label for each arm that says what sets it apart, as in openai/gpt-5.2@low+search."""

from collections import defaultdict
from dataclasses import dataclass
from hashlib import sha256

import msgspec

from harness.spec.types import ModelSpec
from harness.study import Arm
from harness.toml_file import TomlFile

DEFAULT_PROMPT = "default"


@dataclass(frozen=True)
class Draft:
    index: int  # of its entry in [[models]]
    model: ModelSpec
    arm: Arm


def label_arms(file: TomlFile, drafts: list[Draft]) -> tuple[Arm, ...]:
    alike: dict[tuple[object, ...], list[Draft]] = defaultdict(list)
    for draft in drafts:
        alike[_likeness(draft)].append(draft)
    arms: dict[str, Arm] = {}
    for draft in drafts:
        arm, settings = draft.arm, _plain_settings(draft)
        differences = _differences(draft, alike[_likeness(draft)])
        label = draft.model.label or arm.model_id
        label += f"@{arm.effort}" if arm.effort else ""
        label = "+".join([label, *["search"] * arm.web_search, *settings, *differences])
        if label in arms:
            cure = (
                "Give each its own label." if draft.model.label else "To ask it several times, set `repeats`."
            )
            raise file.error(("models", draft.index, "id"), f"the arm {label} is listed twice. {cure}")
        arms[label] = msgspec.structs.replace(
            arm, label=label, variant="+".join(settings + differences) or None
        )
    return tuple(arms.values())


def _likeness(draft: Draft) -> tuple[object, ...]:
    return draft.model.id, draft.arm.effort, draft.arm.web_search, *_plain_settings(draft)


def _plain_settings(draft: Draft) -> list[str]:
    model, settings = draft.model, []
    if draft.arm.prompt != DEFAULT_PROMPT:
        settings.append(draft.arm.prompt)
    if model.temperature is not None:
        settings.append(f"t{model.temperature:g}")
    if model.structured:
        settings.append("json")
    return settings


def _differences(draft: Draft, alike: list[Draft]) -> list[str]:
    """Settings too long to spell out appear only where they tell two arms apart."""
    forms = {other.arm.form for other in alike}
    if len(forms) == 1:
        return []
    if len({form.max_output_tokens for form in forms}) == len(forms):
        return [f"cap{draft.arm.form.max_output_tokens}"]
    return [sha256(draft.arm.form.body.encode()).hexdigest()[:6]]
