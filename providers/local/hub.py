"""Models from the Hugging Face hub."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import HfApi, errors
from huggingface_hub.utils.tqdm import tqdm

from providers.local import layout
from providers.types import Unsupported

_TIMEOUT_S = 20
_LARGE_FILE_BYTES = 20_000_000


class Unreachable(Unsupported):
    """The hub did not answer, which says nothing of the model."""


class _Progress(tqdm):
    """A bar for large files that, unlike the hub's own, also shows now and then in a log."""

    def __init__(self, **options: Any) -> None:
        small = (options.get("total") or 0) < _LARGE_FILE_BYTES
        options |= {"disable": small, "mininterval": 0.1 if sys.stderr.isatty() else 10}
        super().__init__(**options)  # type: ignore[no-untyped-call]


def current_commit(model: str) -> str:
    """The commit at the head of the model's main branch."""
    with _explained():
        return str(HfApi().model_info(model, timeout=_TIMEOUT_S).sha)


class Download:
    """One revision's files on their way into `folder`. Files that are already whole are not fetched again."""

    def __init__(self, model: str, revision: str, folder: Path) -> None:
        self._model, self._revision, self._folder = model, revision, folder
        for torn in list(folder.rglob("*.incomplete")):  # left by a killed process, and never resumed
            torn.unlink()
        with _explained():
            listing = HfApi().model_info(model, revision=revision, timeout=_TIMEOUT_S).siblings
        self._offered = {file.rfilename for file in listing or ()}

    def description(self) -> None:
        """Fetch the small files."""
        for name in (*layout.DESCRIPTION, layout.SHARD_INDEX):
            self._fetch(name)

    def weights(self) -> None:
        """Fetch the large files, with progress on standard error."""
        print(f"Downloading {self._model}; this happens once.", file=sys.stderr, flush=True)
        for path in layout.weight_files(self._folder):
            self._fetch(path.name)

    def _fetch(self, name: str) -> None:
        if name in self._offered:
            with _explained():
                HfApi().hf_hub_download(
                    self._model, name, revision=self._revision, local_dir=self._folder, tqdm_class=_Progress
                )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError:
        raise Unsupported("id", "it is gated: accept its terms on the hub, and set HF_TOKEN") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise Unsupported("id", "it is neither a folder nor a model that the hub shows you") from None
    except errors.RevisionNotFoundError:
        raise Unsupported("id", "the hub no longer has this revision of it") from None
    except (httpx2.HTTPError, OSError, errors.XetDownloadError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise Unreachable("id", f"fetching it from the hub failed ({cause}); run again to retry") from None
