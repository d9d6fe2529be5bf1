"""Writes a Llama checkpoint as an ONNX graph whose matrix products use 8-bit integers.

Each token's vector and each row of a matrix gets one scale. That suits the CPU's fastest kernels, and keeps a
token's result independent of the batch. A few outlying channels would ruin a single scale, so both sides are
first mixed by the same rotation, which leaves their product as it was (as in QuaRot).

Inputs: `tokens` [rows, new tokens], each row's `last` position, the `longest` row's length, and each
layer's `past_key.N` and `past_value.N`. Outputs: the `logits` after each row's last token, and each
layer's `present_key.N` and `present_value.N`.
"""

import math
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from scipy.linalg import hadamard

from providers.local.config import Config
from providers.local.weights import Weights
from providers.types import Unsupported

_BLOCK = 64  # channels that are rotated together
_WEIGHT_PEAK = 64  # with more, AVX2's 16-bit sum of two products can overflow
_TINY = 1e-20  # spares a row of zeros from division by zero
_ALIGNMENT = 4096  # lets onnxruntime map a tensor from the file
_EXTENSIONS = "com.microsoft"


def write_graph(config: Config, weights: Weights, path: Path) -> None:
    """Write the graph to `path` and its tensors beside it, holding one matrix in memory at a time."""
    with path.with_suffix(".data").open("wb") as data:
        graph = _Graph(config, weights, data)
        graph.add_model()
    # Some checkpoints store the rotary frequencies, which follow from the configuration.
    if unused := [name for name in weights.unread() if not name.endswith("rotary_emb.inv_freq")]:
        raise Unsupported("id", f"its weights hold {unused[0]!r}, which a plain Llama model does not have")
    path.write_bytes(graph.serialized())


def _rotation(width: int) -> NDArray[np.float32]:
    """The orthogonal (Hadamard) matrix that mixes each block of a vector with `width` channels."""
    size = math.gcd(width, _BLOCK)
    return (hadamard(size) / math.sqrt(size)).astype(np.float32)


def _quantize(matrix: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The rotated matrix as whole numbers, with a column and a scale for each output."""
    rotation = _rotation(matrix.shape[1])
    rotated = (matrix.astype(np.float32).reshape(-1, len(rotation)) @ rotation).reshape(matrix.shape)
    scales = np.maximum(np.abs(rotated).max(axis=1), _TINY) / _WEIGHT_PEAK
    rotated /= scales[:, None]
    return np.rint(rotated, out=rotated).astype(np.int8).T, scales


class _Bytes(NamedTuple):
    """Names of a quantized value's parts. Each token's vector is (levels - zero) * step * its peak."""

    levels: str
    step: str
    zero: str
    peaks: str


class _Graph:
    """A graph under construction. Methods take and return the names of values."""

    def __init__(self, config: Config, weights: Weights, data: BinaryIO) -> None:
        self._config, self._weights, self._data = config, weights, data
        self._nodes: list[NodeProto] = []
        self._tensors: list[TensorProto] = []
        self._caches: list[str] = []

    def add_model(self) -> None:
        config = self._config
        shape = config.vocab_size, config.hidden_size
        embeddings = self._weights.take("model.embed_tokens.weight", *shape)
        hidden = self._op("Cast", self._op("Gather", self._store(embeddings), "tokens"), to=TensorProto.FLOAT)
        rotary = self._rotary_tables()
        for layer in range(config.num_hidden_layers):
            hidden = self._op("Add", hidden, self._attention(hidden, layer, rotary))
            if layer == config.num_hidden_layers - 1:  # from here on, only the last token matters
                hidden = self._op("Gather", hidden, self._constant([-1], np.int64), axis=1)
            hidden = self._op("Add", hidden, self._feed_forward(hidden, layer))
        tied = config.tie_word_embeddings and "lm_head.weight" not in self._weights.unread()
        head = embeddings if tied else self._weights.take("lm_head.weight", *shape)
        logits = self._multiply(self._normalize(hidden, "model.norm"), head)
        self._nodes.append(helper.make_node("Identity", [logits], ["logits"]))

    def serialized(self) -> bytes:
        declare, config = helper.make_tensor_value_info, self._config
        cache_shape: list[str | int] = ["rows", config.kv_heads, "capacity", config.head_size]
        inputs = [
            declare("tokens", TensorProto.INT64, ["rows", "new"]),
            declare("last", TensorProto.INT32, ["rows"]),
            declare("longest", TensorProto.INT32, []),
            *(declare(f"past_{name}", TensorProto.FLOAT, cache_shape) for name in self._caches),
        ]
        outputs = [
            declare("logits", TensorProto.FLOAT, ["rows", 1, config.vocab_size]),
            *(declare(f"present_{name}", TensorProto.FLOAT, cache_shape) for name in self._caches),
        ]
        graph = helper.make_graph(self._nodes, "llama", inputs, outputs, self._tensors)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_EXTENSIONS, 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())

    def _attention(self, hidden: str, layer: int, rotary: list[str]) -> str:
        config, name = self._config, f"model.layers.{layer}"
        queries, keys = config.num_attention_heads * config.head_size, config.kv_heads * config.head_size
        projections = [
            self._weights.take(f"{name}.self_attn.{part}_proj.weight", rows, config.hidden_size)
            for part, rows in (("q", queries), ("k", keys), ("v", keys))
        ]
        packed = self._multiply(self._normalize(hidden, f"{name}.input_layernorm"), np.vstack(projections))
        caches = [f"key.{layer}", f"value.{layer}"]
        self._caches += caches
        attended = self._op(
            "GroupQueryAttention",
            *(packed, "", "", *(f"past_{cache}" for cache in caches), "last", "longest", *rotary),
            domain=_EXTENSIONS,
            num_heads=config.num_attention_heads,
            kv_num_heads=config.kv_heads,
            do_rotary=1,
        )
        self._nodes[-1].output.extend(f"present_{cache}" for cache in caches)
        return self._linear(
            self._to_bytes(attended, queries), f"{name}.self_attn.o_proj", config.hidden_size, queries
        )

    def _feed_forward(self, hidden: str, layer: int) -> str:
        name = f"model.layers.{layer}"
        wide, narrow = self._config.intermediate_size, self._config.hidden_size
        normal = self._normalize(hidden, f"{name}.post_attention_layernorm")
        gate = self._linear(normal, f"{name}.mlp.gate_proj", wide, narrow)
        up = self._linear(normal, f"{name}.mlp.up_proj", wide, narrow)
        gated = self._op("Mul", self._op("Mul", gate, self._op("Sigmoid", gate)), up)
        return self._linear(self._to_bytes(gated, wide), f"{name}.mlp.down_proj", narrow, wide)

    def _rotary_tables(self) -> list[str]:
        config = self._config
        frequencies = config.rope_theta ** -(np.arange(0, config.head_size, 2) / config.head_size)
        angles = np.outer(np.arange(config.context), frequencies)
        return [self._store(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]

    def _normalize(self, value: str, name: str) -> _Bytes:
        gain = self._store(self._weights.take(f"{name}.weight", self._config.hidden_size).astype(np.float32))
        normal = self._op("SimplifiedLayerNormalization", value, gain, epsilon=self._config.rms_norm_eps)
        return self._to_bytes(normal, self._config.hidden_size)

    def _linear(self, value: _Bytes, name: str, outputs: int, inputs: int) -> str:
        return self._multiply(value, self._weights.take(f"{name}.weight", outputs, inputs))

    def _to_bytes(self, value: str, width: int) -> _Bytes:
        """What `_quantize` does to a matrix, done to each token's vector at run time."""
        rotation = _rotation(width)
        blocks = self._op("Reshape", value, self._constant([0, 0, -1, len(rotation)], np.int64))
        mixed = self._op("MatMul", blocks, self._constant(rotation, np.float32))
        rotated = self._op("Reshape", mixed, self._constant([0, 0, width], np.int64))
        largest = self._op("ReduceMax", self._op("Abs", rotated), self._constant([-1], np.int64))
        peaks = self._op("Add", largest, self._constant(_TINY, np.float32))
        step, zero = self._constant(1 / 127, np.float32), self._constant(128, np.uint8)
        levels = self._op("QuantizeLinear", self._op("Div", rotated, peaks), step, zero)
        return _Bytes(levels, step, zero, peaks)

    def _multiply(self, value: _Bytes, matrix: NDArray[Any]) -> str:
        levels, scales = _quantize(matrix)
        inputs = value.levels, self._store(levels), value.step, self._store(scales), value.zero
        return self._op("Mul", self._op("MatMulIntegerToFloat", *inputs, domain=_EXTENSIONS), value.peaks)

    def _constant(self, value: ArrayLike, dtype: type) -> str:
        self._tensors.append(numpy_helper.from_array(np.array(value, dtype), f"tensor.{len(self._tensors)}"))
        return self._tensors[-1].name

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}.{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def _store(self, array: NDArray[Any]) -> str:
        self._data.write(bytes(-self._data.tell() % _ALIGNMENT))
        tensor = TensorProto(
            name=f"tensor.{len(self._tensors)}",
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": Path(self._data.name).name, "offset": self._data.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._data.write(array.tobytes())
        self._tensors.append(tensor)
        return tensor.name
