"""A model's JSON files, and the refusal of whatever the graph would compute wrongly."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from providers.types import Unsupported

# Longer contexts would need gigabytes of attention cache for one prompt.
MAX_CONTEXT = 8192

# Settings that change the computation, and the one value of each that the graph implements.
_IMPLEMENTED: dict[str, object] = {
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_type": "default",
    "rope_parameters": None,
    "rope_scaling": None,
    "rope_interleaved": False,
    "partial_rotary_factor": 1,
    "sliding_window": None,
    "quantization_config": None,
    "auto_map": None,
}

T = TypeVar("T")
Count = Annotated[int, msgspec.Meta(gt=0)]


class Config(msgspec.Struct, frozen=True):
    """The shape of a Llama model, under the names and defaults of `config.json`."""

    vocab_size: Count
    hidden_size: Count
    intermediate_size: Count
    num_hidden_layers: Count
    num_attention_heads: Count
    num_key_value_heads: Count | None = None
    head_dim: Count | None = None
    max_position_embeddings: Count = 2048
    rms_norm_eps: float = 1e-6
    rope_theta: float = 10_000
    tie_word_embeddings: bool = False

    @property
    def kv_heads(self) -> int:
        return self.num_key_value_heads or self.num_attention_heads

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads

    @property
    def context(self) -> int:
        """The most tokens that a prompt and its reply can have together."""
        return min(self.max_position_embeddings, MAX_CONTEXT)


def read_json(path: Path, kind: type[T]) -> T:
    """One of a model's JSON files. Raises Unsupported if it is missing or is not a `kind`."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        raise Unsupported("id", f"it has no {path.name}") from None
    except msgspec.DecodeError as error:
        raise Unsupported("id", f"its {path.name} cannot be read ({error})") from None


def read_config(folder: Path) -> Config:
    """The folder's `config.json`. Raises Unsupported unless it describes a plain Llama language model."""
    settings = read_json(folder / "config.json", dict[str, Any])
    architectures = settings.get("architectures") or [settings.get("model_type")]
    if settings.get("model_type") != "llama" or architectures not in (["llama"], ["LlamaForCausalLM"]):
        raise Unsupported("id", f"its architecture is {architectures}, not LlamaForCausalLM")
    if isinstance(settings.get("rope_parameters"), dict):  # where newer files keep the rotary settings
        settings |= settings.pop("rope_parameters")
    for name, implemented in _IMPLEMENTED.items():
        if settings.get(name) not in (None, implemented):
            raise Unsupported(
                "id", f"its config.json sets {name} to {settings[name]!r}, which is not supported"
            )
    try:
        config = msgspec.convert(settings, Config)
    except msgspec.ValidationError as error:
        raise Unsupported("id", f"its config.json cannot be read ({error})") from None
    if config.head_size % 16:
        raise Unsupported("id", f"its attention heads have size {config.head_size}, not a multiple of 16")
    return config
