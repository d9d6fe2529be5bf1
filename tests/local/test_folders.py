import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from providers.local.files import check_installed, prepare, resolve_revision
from providers.types import Unsupported
from tests.local.tiny import CONFIG, answer, prepared, random_tensors, write_model, write_reciter

pytestmark = pytest.mark.usefixtures("cache")


def refusal(source):
    with pytest.raises(Unsupported) as raised:
        prepared(source)
    assert raised.value.key == "id"
    assert str(source) in str(raised.value)
    return str(raised.value).replace(str(source), "")


@pytest.fixture
def source(tmp_path):
    return write_reciter(tmp_path / "model", b" 42\n")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "gpt2", "architectures": ["GPT2LMHeadModel"]}, "GPT2LMHeadModel"),
        ({"architectures": ["LlamaForSequenceClassification"]}, "SequenceClassification"),
        ({"rope_scaling": {"rope_type": "llama3", "factor": 8}}, "rope_scaling"),
        ({"rope_parameters": {"rope_type": "yarn", "rope_theta": 500}}, "yarn"),
        ({"rope_parameters": "yarn"}, "rope_parameters"),
        ({"attention_bias": True}, "attention_bias"),
        ({"sliding_window": 128}, "sliding_window"),
        ({"hidden_act": "gelu"}, "gelu"),
        ({"quantization_config": {"bits": 4}}, "quantization_config"),
        ({"head_dim": 20}, "multiple of 16"),
        ({"num_attention_heads": 0}, "num_attention_heads"),
        ({"intermediate_size": 64}, "shape"),
        ({"tie_word_embeddings": False}, "lm_head"),
        ({"num_hidden_layers": 1}, "model.layers.1"),
    ],
)
def test_a_configuration_that_would_be_computed_wrongly_is_refused(tmp_path, changes, cause):
    assert cause in refusal(write_model(tmp_path / "model", CONFIG | changes))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"template": None}, "no chat template"),
        ({"template": "{% for %}"}, "chat template"),
        ({"template": "{{ messages.__class__.__mro__ }}"}, "unsafe"),
        ({"template": "{{ 1 / 0 }}"}, "division"),
        ({"dtype": "I8"}, "I8"),
        ({"tensors": random_tensors() | {"model.layers.0.mlp.up_proj.bias": np.ones(168)}}, "up_proj.bias"),
    ],
)
def test_a_template_or_weights_that_cannot_be_honoured_are_refused(tmp_path, cache, options, cause):
    assert cause in refusal(write_model(tmp_path / "model", **options))
    assert not list(cache.rglob("model.data"))


@pytest.mark.parametrize(
    "name", ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
)
def test_a_missing_or_damaged_file_is_named(source, name):
    path = source / name
    for content in (path.read_bytes()[:-9], b"version https://git-lfs.example/spec/v1\n", b""):
        path.write_bytes(content)
        assert name in refusal(source)
    path.unlink()
    assert name in refusal(source)


def test_an_index_cannot_name_files_outside_the_folder(tmp_path):
    source = write_model(tmp_path / "model", shards=2)
    index = '{"weight_map": {"a": "../x.safetensors"}}'
    (source / "model.safetensors.index.json").write_text(index, encoding="utf-8")
    assert "other folders" in refusal(source)


def test_the_revision_follows_content_and_not_place_or_time(source, tmp_path):
    revision = resolve_revision(str(source))
    weights = source / "model.safetensors"
    os.utime(weights, (5, 5))
    assert resolve_revision(str(source)) == revision
    assert resolve_revision(str(shutil.copytree(source, tmp_path / "copy"))) == revision

    content = bytearray(weights.read_bytes())
    content[len(content) // 3] ^= 1
    weights.write_bytes(content)
    os.utime(weights, (5, 5))
    assert resolve_revision(str(source)) != revision
    with pytest.raises(Unsupported, match="changed"):
        prepare(str(source), revision)


def test_a_killed_conversion_is_done_again(source, cache):
    code = (
        "import os, shutil, sys; from tests.local.tiny import prepared;"
        "shutil.copyfile = lambda *paths: os._exit(9);"  # dies holding the lock, with the graph written
        "prepared(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", code, source]).returncode == 9
    [left] = cache.rglob("model.data")
    os.truncate(left, 5000)
    assert answer(prepared(source)) == "value: 42"
    assert len(list(cache.rglob("model.data"))) == 1


def test_simultaneous_callers_convert_once_and_later_ones_are_silent(source, capsys):
    with ThreadPoolExecutor(4) as pool:
        [folder] = set(pool.map(prepared, [source] * 4))
    assert capsys.readouterr().err.count("Converting") == 1
    assert answer(prepared(source)) == answer(folder) == "value: 42"
    assert capsys.readouterr() == ("", "")


def test_a_cache_that_lost_a_file_is_rebuilt(source):
    (prepared(source) / "model.data").unlink()
    assert answer(prepared(source)) == "value: 42"


def test_an_unusable_cache_names_the_variable_that_moves_it(source, cache):
    cache.touch()
    assert "HARNESS_CACHE" in refusal(source)


def test_a_revision_cannot_lead_out_of_the_cache(source):
    with pytest.raises(Unsupported, match="not a revision"):
        prepare(str(source), "../..")


def test_a_missing_extra_comes_with_its_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(Unsupported, match=r'onnxruntime.*pip install "\.\[local\]"'):
        check_installed()
