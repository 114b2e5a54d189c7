"""Save a run after each epoch, so that it can go on after a kill."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from labelsift.common.atomic import atomic
from labelsift.common.errors import InputError
from labelsift.deep.learner import within

FORMAT_VERSION = 2
"""Runs of format 1 drew their held-out rows with the bare seed."""
_NAMES = f"*-{'[0-9a-f]' * 16}.safetensors"
_DAMAGE = SafetensorError, KeyError, TypeError, json.JSONDecodeError


class Stateful(Protocol):
    def state_dict(self) -> Mapping[str, Tensor]: ...

    def load_state_dict(self, state: Any, /) -> Any: ...


class Checkpoint:
    """The state of everything that a run keeps, in the order in which it was first kept.

    A run resumes by replay: its method starts from the top, each thing gets its saved state as
    it is kept, and the finished epochs are skipped. `restore` then undoes whatever the method did
    to those things between its stages.

    `digests` are of the run's rows and setup. A file that names others is passed over.
    """

    def __init__(
        self, path: Path | None, digests: dict[str, Any], writes: bool, version: int
    ) -> None:
        self._path, self._digests, self._writes, self._version = path, digests, writes, version
        self._things: list[Tensor | Stateful] = []
        self._saved: dict[str, Tensor] = {}
        self.about: dict[str, Any] = {}
        """The JSON values that were saved."""
        if path and path.exists():
            self._read(path)

    def keep(self, thing: Tensor | Stateful) -> None:
        self._things.append(thing)
        self._restore(len(self._things) - 1)

    def restore(self) -> None:
        for place in range(len(self._things)):
            self._restore(place)
        self._saved = {}

    def save(self, about: dict[str, Any]) -> None:
        if self._path is None or not self._writes:
            return
        tensors = {
            f"{place}/{name}": value
            for place, thing in enumerate(self._things)
            for name, value in (
                {"": thing} if isinstance(thing, Tensor) else thing.state_dict()
            ).items()
        }
        about = about | {"format_version": self._version} | self._digests
        metadata = {"labelsift_run": json.dumps(about)}
        with atomic(self._path) as draft:
            try:
                save_file(portable(tensors), draft, metadata)
            except SafetensorError as error:
                raise InputError(
                    f"Cannot write {self._path}: is the disk full? The last checkpoint is intact."
                ) from error

    def _restore(self, place: int) -> None:
        thing = self._things[place]
        if not (state := within(self._saved, str(place))):
            return
        try:
            if isinstance(thing, Tensor):
                thing.copy_(state[""])
            else:
                thing.load_state_dict({name: value.clone() for name, value in state.items()})
        except (KeyError, IndexError, RuntimeError) as error:
            raise self._unusable() from error

    def _read(self, path: Path) -> None:
        try:
            self.about = _about(path)
            self._saved = {name: value.clone() for name, value in load_file(path).items()}
            version = self.about["format_version"]
        except _DAMAGE as error:
            raise self._unusable() from error
        if version > FORMAT_VERSION:
            raise InputError(f"The checkpoint {path} needs a newer labelsift.")
        if any(self.about.get(name, ours) != ours for name, ours in self._digests.items()):
            self.about, self._saved = {}, {}

    def _unusable(self) -> InputError:
        return InputError(
            f"Cannot resume from {self._path}: it is damaged, or the method has changed. "
            "Delete it to start again."
        )


def format_in(folder: Path | None) -> int:
    """The version that a run in this folder goes on in, so that it ends as it was begun."""
    versions = [FORMAT_VERSION]
    for path in folder.glob(_NAMES) if folder else ():
        with suppress(*_DAMAGE):  # named if it is this run's
            versions.append(_about(path)["format_version"])
    return min(versions)


def _about(path: Path) -> dict[str, Any]:
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["labelsift_run"])


def discard(folder: Path) -> None:
    """Delete the checkpoints in a folder, and it too if they are all that it holds."""
    for pattern in (_NAMES, ".*.draft.safetensors"):
        for path in folder.glob(pattern):
            path.unlink()
    with suppress(OSError):
        folder.rmdir()


def portable(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Copies on the CPU that share no memory, as safetensors wants them."""
    return {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
