"""From a model's name to a converted copy in the cache.

A `model` is a hub id or an absolute folder path. Every refusal raises Unsupported("id", ...).
"""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from providers.local import layout
from providers.local.config import read_config
from providers.types import Unsupported

_PINNED = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
}
_FORMAT = "v1"  # of the cache; a change to the graph needs a new one
_LIBRARIES = ("huggingface_hub", "onnx", "onnxruntime", "tokenizers")
_ESSENTIAL = ("model.onnx", "model.data", "config.json", "tokenizer.json", "tokenizer_config.json")


def check_installed() -> None:
    """Refuse unless the `local` extra is installed."""
    if missing := [name for name in _LIBRARIES if find_spec(name) is None]:
        message = f'Local models need {", ".join(missing)}. In the checkout, run: pip install ".[local]"'
        raise Unsupported("id", message)


def resolve_revision(model: str) -> str:
    """A name for the model's weights, tokenizer and template as they are now.

    That is a pinned commit for the SmolLM2 pair, a hash of a folder's content, or else the hub's current
    commit: the one last seen, if the hub cannot be reached.
    """
    if model in _PINNED:
        return _PINNED[model]
    with _about(model):
        return _fingerprint(Path(model)) if Path(model).is_absolute() else _latest_commit(model)


def prepare(model: str, revision: str) -> Path:
    """The folder for `LocalModel`, downloaded and converted unless it is in the cache already.

    Safe to interrupt, and to call from several processes at once. Progress goes to standard error.
    """
    check_installed()
    with _about(model):
        if not re.fullmatch("[0-9a-f]{40}", revision):
            raise Unsupported("id", f"{revision!r} is not a revision")
        prepared = _cache() / revision
        if not _is_whole(prepared):
            with _lock(prepared, model):
                if not _is_whole(prepared):
                    _build(model, revision, prepared)
        return prepared


def _cache() -> Path:
    root = os.environ.get("HARNESS_CACHE") or user_cache_path("elicit-harness", appauthor=False)
    return Path(root).expanduser().absolute() / "models" / _FORMAT


@contextmanager
def _about(model: str) -> Iterator[None]:
    """Name the model in any refusal."""
    try:
        yield
    except Unsupported as error:
        raise Unsupported("id", f"Cannot run {model} locally: {error}.") from None
    except OSError as error:
        message = f"Cannot prepare {model}: {error}. Its cache is {_cache()}; HARNESS_CACHE can move that."
        raise Unsupported("id", message) from None


def _fingerprint(folder: Path) -> str:
    if not folder.is_dir():
        raise Unsupported("id", "there is no such folder")
    read_config(folder)
    files = [*layout.description_files(folder), *_present_weights(folder)]
    # Hashing gigabytes is slow, so the result is remembered for as long as no file is touched.
    stats = {path: path.stat() for path in files}
    state = repr([(str(path), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats.items()])
    if known := _recall(state):
        return known
    content = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            content.update(hashlib.file_digest(file, "sha256").digest())
    return _remember(state, content.hexdigest()[:40])


def _latest_commit(model: str) -> str:
    check_installed()
    from providers.local import hub

    try:
        return _remember(model, hub.current_commit(model))
    except hub.Unreachable:
        if known := _recall(model):
            return known
        raise


def _note(subject: str) -> Path:
    return _cache() / "revisions" / hashlib.sha256(subject.encode()).hexdigest()[:40]


def _recall(subject: str) -> str | None:
    note = _note(subject)
    return note.read_text(encoding="utf-8") if note.exists() else None


def _remember(subject: str, revision: str) -> str:
    note = _note(subject)
    with suppress(OSError):  # a read-only cache still serves what it has
        note.parent.mkdir(parents=True, exist_ok=True)
        draft = note.with_suffix(f".{os.getpid()}")
        draft.write_text(revision, encoding="utf-8")
        draft.replace(note)
    return revision


def _present_weights(folder: Path) -> list[Path]:
    files = layout.weight_files(folder)
    if missing := [path.name for path in files if not path.is_file()]:
        raise Unsupported("id", f"it has no {missing[0]}, and only safetensors weights are read")
    return files


def _is_whole(prepared: Path) -> bool:
    return all((prepared / name).is_file() for name in _ESSENTIAL)


@contextmanager
def _lock(prepared: Path, model: str) -> Iterator[None]:
    prepared.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(prepared.with_suffix(".lock"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another process that is preparing {model}.", file=sys.stderr, flush=True)
        held = lock.acquire()
    with held:
        yield


def _build(model: str, revision: str, prepared: Path) -> None:
    from providers.local.chat import Chat
    from providers.local.hub import Download

    source, download = Path(model), None
    if not source.is_absolute():
        source = prepared.with_suffix(".download")
        download = Download(model, revision, source)
        download.description()
    elif _fingerprint(source) != revision:
        raise Unsupported("id", "its files have changed since the run started")
    # Both raise now, rather than after the weights have been fetched.
    read_config(source)
    Chat(source)
    if download:
        download.weights()
    print(f"Converting {model}; this happens once.", file=sys.stderr, flush=True)
    _convert(source, prepared)
    if download:
        shutil.rmtree(source, ignore_errors=True)


def _convert(source: Path, prepared: Path) -> None:
    """Write beside `prepared` and then rename, so that a folder of that name is never half made."""
    from providers.local.graph import write_graph
    from providers.local.weights import Weights

    partial = prepared.with_suffix(".partial")
    partial.mkdir(exist_ok=True)
    try:
        write_graph(read_config(source), Weights(_present_weights(source)), partial / "model.onnx")
        for path in layout.description_files(source):
            shutil.copyfile(path, partial / path.name)
        for path in partial.iterdir():
            with path.open("ab") as file:
                os.fsync(file.fileno())
        shutil.rmtree(prepared, ignore_errors=True)
        partial.rename(prepared)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
