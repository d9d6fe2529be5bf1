"""The files that a model is made of, on the hub or in a folder."""

from pathlib import Path

import msgspec

from providers.local.config import read_json
from providers.types import Unsupported

# All but the weights. The last is optional.
DESCRIPTION = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
SINGLE_FILE = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"


class _Index(msgspec.Struct):
    weight_map: dict[str, str]


def description_files(folder: Path) -> list[Path]:
    """Those of the description's files that `folder` has."""
    return [folder / name for name in DESCRIPTION if (folder / name).is_file()]


def weight_files(folder: Path) -> list[Path]:
    """Where the weights in `folder` should be."""
    if (folder / SINGLE_FILE).exists() or not (folder / SHARD_INDEX).exists():
        return [folder / SINGLE_FILE]
    names = sorted(set(read_json(folder / SHARD_INDEX, _Index).weight_map.values()))
    if any(Path(name).name != name for name in names):
        raise Unsupported("id", f"its {SHARD_INDEX} names files in other folders")
    return [folder / name for name in names]
