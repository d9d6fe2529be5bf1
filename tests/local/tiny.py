"""Llama checkpoints small enough to make in a test. A token is a byte, or one of SPECIAL."""

import json

import ml_dtypes
import numpy as np
import orjson

from providers.local.files import prepare, resolve_revision
from providers.local.model import LocalModel
from providers.local.request import build_request
from providers.types import Conversation

SPECIAL = {"<|start|>": 256, "<|end|>": 257}
TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content | trim }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "vocab_size": 264,  # padded past the tokenizer's, as is common
    "hidden_size": 128,
    "intermediate_size": 168,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500,
    "tie_word_embeddings": True,
}
DTYPES = {"F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16, "I8": np.int8}


def tensor_shapes(config):
    vocabulary, hidden, wide = config["vocab_size"], config["hidden_size"], config["intermediate_size"]
    size = config.get("head_dim") or hidden // config["num_attention_heads"]
    queries, keys = size * config["num_attention_heads"], size * config["num_key_value_heads"]
    layer = {
        "input_layernorm": (hidden,),
        "self_attn.q_proj": (queries, hidden),
        "self_attn.k_proj": (keys, hidden),
        "self_attn.v_proj": (keys, hidden),
        "self_attn.o_proj": (hidden, queries),
        "post_attention_layernorm": (hidden,),
        "mlp.gate_proj": (wide, hidden),
        "mlp.up_proj": (wide, hidden),
        "mlp.down_proj": (hidden, wide),
    }
    shapes = {"model.embed_tokens": (vocabulary, hidden), "model.norm": (hidden,)}
    for index in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{index}.{name}": shape for name, shape in layer.items()}
    if not config["tie_word_embeddings"]:
        shapes["lm_head"] = (vocabulary, hidden)
    return {f"{name}.weight": shape for name, shape in shapes.items()}


def random_tensors(config=CONFIG):
    random = np.random.default_rng(0)
    return {
        name: random.normal(0, shape[1] ** -0.5, shape)
        if len(shape) == 2
        else random.uniform(0.5, 1.5, shape)
        for name, shape in tensor_shapes(config).items()
    }


def write_reciter(folder, tokens):
    """A model that follows the colon of `value:` with `tokens`, each of which decides the next."""
    config = CONFIG | {"tie_word_embeddings": False}
    tensors = {name: tensor * 0 + (tensor.ndim == 1) for name, tensor in random_tensors(config).items()}
    for step, (before, after) in enumerate(zip([ord(":"), *tokens], tokens, strict=False)):
        tensors["model.embed_tokens.weight"][before, step] = 1
        tensors["lm_head.weight"][after, step] = 1
    return write_model(folder, config, tensors)


def write_model(folder, config=CONFIG, tensors=None, *, dtype="F32", shards=1, template=TEMPLATE):
    folder.mkdir(parents=True, exist_ok=True)
    tensors = random_tensors() if tensors is None else tensors
    files = {"config.json": config, "tokenizer.json": _tokenizer()}
    files["tokenizer_config.json"] = {"chat_template": template, "eos_token": {"content": "<|end|>"}}
    homes = dict.fromkeys(tensors, "model.safetensors")
    if shards > 1:
        homes = {name: f"part-{index % shards}.safetensors" for index, name in enumerate(tensors)}
        files["model.safetensors.index.json"] = {"weight_map": homes}
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    for home in set(homes.values()):
        held = {name: tensor for name, tensor in tensors.items() if homes[name] == home}
        (folder / home).write_bytes(_safetensors(held, dtype))
    return folder


def prepared(model):
    return prepare(str(model), resolve_revision(str(model)))


def answer(folder):
    return LocalModel(folder, 1).generate([(body("Q"), 0)])[0].text


def body(prompt, *, system=None, examples=(), temperature=None, cap=12):
    conversation = Conversation(prompt, system, examples)
    return orjson.dumps(build_request(conversation, temperature=temperature, max_output_tokens=cap))


def _safetensors(tensors, dtype):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, tensor in tensors.items():
        raw = tensor.astype(DTYPES[dtype]).tobytes()
        header[name] = {
            "dtype": dtype,
            "shape": tensor.shape,
            "data_offsets": [len(data), len(data) + len(raw)],
        }
        data += raw
    encoded = json.dumps(header).encode()
    return len(encoded).to_bytes(8, "little") + encoded + data


def _tokenizer():
    hidden = [*range(33), *range(127, 161), 173]  # bytes that a byte-level vocabulary spells from U+0100 on
    vocabulary = {chr(256 + hidden.index(byte) if byte in hidden else byte): byte for byte in range(256)}
    bytewise = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    return {
        "version": "1.0",
        "added_tokens": [{"id": id_, "content": text, **flags} for text, id_ in SPECIAL.items()],
        "pre_tokenizer": bytewise,
        "decoder": bytewise,
        "model": {"type": "BPE", "vocab": vocabulary | SPECIAL, "merges": []},
    }
