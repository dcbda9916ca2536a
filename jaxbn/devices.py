"""Choosing the device that a run uses."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax

from jaxbn.errors import InputError, warn

_DEVICE_FILES = Path("/dev")


@dataclass(frozen=True)
class Device:
    handle: Any  # a jax.Device

    @property
    def name(self) -> str:
        platform, kind = self.handle.platform, self.handle.device_kind
        return "cpu" if platform == "cpu" else f"{platform}:{self.handle.id} ({kind})"

    @property
    def scratch_bytes(self) -> int:
        """Room for one chunk of work: a CPU wants it in cache, and a GPU wants few launches."""
        return 2**20 if self.handle.platform == "cpu" else 2**29

    def at_once(self, searches: int) -> int:
        """How many searches run side by side: one suits a CPU's cache, and a GPU wants them all."""
        return 1 if self.handle.platform == "cpu" else searches

    def lanes(self, items: int) -> int:
        """How many of so many independent draws make one step."""
        return 256 if self.handle.platform == "cpu" else max(256, 1 << items.bit_length())

    @contextmanager
    def active(self) -> Iterator[None]:
        """Run kernels here, in 64 bits, with no change to JAX's global settings."""
        with jax.default_device(self.handle), jax.enable_x64(True):
            yield


@contextmanager
def advice_on_memory() -> Iterator[None]:
    """Running out of memory, on any device, becomes a MemoryError that says what to do."""
    try:
        yield
    except (MemoryError, ValueError, jax.errors.JaxRuntimeError) as error:
        is_memory = re.search(r"RESOURCE_EXHAUSTED|[Oo]ut of memory", str(error))
        if isinstance(error, InputError) or not (is_memory or isinstance(error, MemoryError)):
            raise
        raise MemoryError(
            "out of memory. Use a smaller population, fewer columns or fewer rows. On a GPU, end "
            "the other programs that hold it, or choose the device 'cpu'"
        ) from error


def choose_device(wish: str | None) -> Device:
    """`wish` is "cpu", "gpu", "gpu:N", or None for JAX's default."""
    if wish is None:
        default = jax.default_device.value
        handle = (
            jax.local_devices(backend=default)[0] if isinstance(default, str | None) else default
        )
        if default is None and handle.platform == "cpu" and _has_nvidia_card():
            warn(
                "this machine has an NVIDIA card, but JAX cannot use it: install jaxbn with its "
                "`cuda` extra, or choose the device 'cpu' to silence this"
            )
        return Device(handle)
    match = re.fullmatch(r"(cpu|gpu|cuda)(?::(\d+))?", str(wish).lower())
    if match is None:
        raise InputError(f"unknown device {wish!r}; choose 'cpu', 'gpu' or 'gpu:N'")
    try:
        handles = jax.local_devices(backend=match[1])
    except RuntimeError:
        handles = []
    index = int(match[2] or 0)
    if index >= len(handles):
        advice = "" if handles else "; a GPU needs an NVIDIA driver and jaxbn's `cuda` extra"
        raise InputError(f"no device {wish!r}: JAX sees {len(handles)} of that kind{advice}")
    return Device(handles[index])


def _has_nvidia_card() -> bool:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and (_DEVICE_FILES / "nvidiactl").exists()
