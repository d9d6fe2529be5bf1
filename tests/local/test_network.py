import numpy as np
import pytest

from providers.local.network import Network
from providers.local.prefixes import Prefixes
from tests.local import oracle
from tests.local.tiny import CONFIG, DTYPES, prepared, random_tensors, write_model

pytestmark = pytest.mark.usefixtures("cache")

TOKENS = np.random.default_rng(1).integers(0, 256, 530).tolist()


def error(logits, expected):
    return np.linalg.norm(logits - expected) / np.linalg.norm(expected)


def read(network, tokens, capacity=600):
    cache = network.new_cache(1, capacity)
    return network.read(tokens, cache, 0), cache


@pytest.fixture
def network(tmp_path):
    return Network(prepared(write_model(tmp_path / "model")), helpers=16)  # more threads than heads


@pytest.mark.parametrize(
    ("changes", "dtype", "shards"),
    [
        ({}, "BF16", 1),
        ({"tie_word_embeddings": False}, "F16", 3),
        ({"head_dim": 48, "num_key_value_heads": 4}, "F32", 1),
    ],
)
def test_logits_match_a_plain_forward_pass(tmp_path, changes, dtype, shards):
    config = CONFIG | changes
    tensors = {name: tensor.astype(DTYPES[dtype]) for name, tensor in random_tensors(config).items()}
    network = Network(prepared(write_model(tmp_path / "m", config, tensors, dtype=dtype, shards=shards)))
    tokens = TOKENS[:300]
    first, cache = read(network, tokens[:290])
    logits = np.array([first, *(network.step([[tokens[at]]], cache, [at + 1])[0] for at in range(290, 300))])

    assert error(logits, oracle.forward(config, tensors, tokens)[289:]) < 0.09
    assert error(logits, oracle.forward(config | {"rope_theta": 600}, tensors, tokens)[289:]) > 0.18


def test_the_rotary_base_is_found_where_newer_files_keep_it(tmp_path, network):
    config = {name: value for name, value in CONFIG.items() if name != "rope_theta"}
    config["rope_parameters"] = {"rope_type": "default", "rope_theta": CONFIG["rope_theta"]}
    newer = Network(prepared(write_model(tmp_path / "newer", config)))
    assert np.array_equal(read(newer, TOKENS[:40])[0], read(network, TOKENS[:40])[0])


@pytest.mark.parametrize("length", [9, 10, 257, 513, 530])
def test_logits_are_identical_however_much_was_already_known(network, length):
    prompt = TOKENS[:length]
    expected, _ = read(network, prompt)
    for common in (0, 5, length // 2, length - 1, length):
        prefixes, earlier = Prefixes(2**20), [*prompt[:common], 256, 257, 256, 257]
        prefixes.keep(earlier, read(network, earlier)[1])
        cache = network.new_cache(1, length)
        known = prefixes.restore(prompt, cache)
        assert common - 6 < known <= common
        assert np.array_equal(network.read(prompt, cache, known), expected)


def test_logits_are_identical_alone_and_among_rows_of_other_lengths(network):
    lengths = [7, 500, 130]
    caches = [read(network, TOKENS[:length])[1] for length in lengths]
    together = network.step([[1]] * 3, np.concatenate(caches, axis=1), [length + 1 for length in lengths])
    for row, length in enumerate(lengths):
        assert np.array_equal(network.step([[1]], caches[row], [length + 1])[0], together[row])


def test_a_full_store_drops_old_endings_and_keeps_the_shared_beginning(network):
    prefixes = Prefixes(64 * network.cache_bytes_per_token)
    prompts = [TOKENS[:40] + [ending] * 22 for ending in range(3)]
    for prompt in prompts:
        prefixes.keep(prompt, read(network, prompt)[1])
    assert [prefixes.restore(prompt, network.new_cache(1, 62)) for prompt in prompts] == [40, 44, 60]
