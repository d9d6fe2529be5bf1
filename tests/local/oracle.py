"""The Llama forward pass in plain numpy, without a cache or quantization."""

import numpy as np


def forward(config, tensors, tokens):
    """The logits after each of `tokens`."""
    heads, count = config["num_attention_heads"], len(tokens)
    size = config.get("head_dim") or config["hidden_size"] // heads

    def linear(x, name):
        return x @ tensors[f"{name}.weight"].astype(np.float32).T

    def norm(x, name):
        gain = tensors[f"{name}.weight"].astype(np.float32)
        return gain * x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"])

    def split(x):
        x = x.reshape(count, -1, size).swapaxes(0, 1)
        return x.repeat(heads // len(x), axis=0)

    def turn(x):
        angles = np.arange(count)[:, None] / config["rope_theta"] ** (np.arange(size // 2) * 2 / size)
        z = (x[..., : size // 2] + 1j * x[..., size // 2 :]) * np.exp(1j * angles)
        return np.concatenate([z.real, z.imag], -1).astype(np.float32)

    x = tensors["model.embed_tokens.weight"][tokens].astype(np.float32)
    for layer in (f"model.layers.{index}" for index in range(config["num_hidden_layers"])):
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (split(linear(h, f"{layer}.self_attn.{part}_proj")) for part in "qkv")
        scores = np.where(np.tri(count), turn(q) @ turn(k).swapaxes(1, 2) / size**0.5, -np.inf)
        x += linear((softmax(scores) @ v).swapaxes(0, 1).reshape(count, -1), f"{layer}.self_attn.o_proj")
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = linear(h, f"{layer}.mlp.gate_proj"), linear(h, f"{layer}.mlp.up_proj")
        x += linear(gate * (1 + np.tanh(gate / 2)) / 2 * up, f"{layer}.mlp.down_proj")
    return linear(norm(x, "model.norm"), "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head")


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)
