"""Writes a SmolLM2 checkpoint in llama.cpp's format."""

import json

import gguf
import numpy as np

from providers.local.config import read_config
from providers.local.weights import Weights
from tests.local.tiny import tensor_shapes


def write_gguf(source, path):
    writer = gguf.GGUFWriter(path, "llama")
    _add_network(writer, source)
    _add_tokenizer(writer, source)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_network(writer, source):
    config = read_config(source)
    writer.add_context_length(config.context)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.kv_heads)
    writer.add_rope_freq_base(config.rope_theta)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    weights = Weights([source / "model.safetensors"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, shape in tensor_shapes(_json(source / "config.json")).items():
        tensor = weights.take(name, *shape).astype(np.float16 if len(shape) == 2 else np.float32)
        if "q_proj" in name or "k_proj" in name:  # llama.cpp turns neighbouring channels, not a head's halves
            tensor = tensor.reshape(-1, 2, config.head_size // 2, shape[1]).swapaxes(1, 2).reshape(shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), tensor)


def _add_tokenizer(writer, source):
    tokenizer = _json(source / "tokenizer.json")
    vocabulary, special = tokenizer["model"]["vocab"], {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if id_ in special else gguf.TokenType.NORMAL
            for id_ in range(len(vocabulary))
        ]
    )
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)
    writer.add_add_bos_token(False)


def _json(path):
    return json.loads(path.read_text(encoding="utf-8"))
