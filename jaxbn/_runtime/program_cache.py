"""Large kernels for the CPU, traced once and kept on disk.

JAX's own cache spares a new process the compiling but not the tracing, which is a third of a small
run. Only processes that jaxbn owns keep traces: there, no kernel holds a function of the user's.
"""

import hashlib
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax

import jaxbn_kernels
from jaxbn._runtime.devices import Device
from jaxbn._runtime.files import write_whole
from jaxbn._runtime.process import cache_folder
from jaxbn._runtime.version import __version__

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def call(device: Device, kernel: Any, arguments: tuple[Any, ...], *static: int) -> Any:
    """`kernel(*arguments, *static)`."""
    if not _are_kept(device):
        return kernel(*arguments, *static)
    # A trace pins its output to the device, and every program that it reached would compile again.
    return jax.device_get(_loaded(kernel, static, arguments))


def trace(device: Device, kernel: Any, arguments: tuple[Any, ...], *static: int) -> None:
    """The part of a first `call` that holds the interpreter, after which a thread can compile."""
    if _are_kept(device):
        _loaded.trace(kernel, static, arguments)
    else:
        jax.eval_shape(lambda: kernel(*arguments, *static))


def _are_kept(device: Device) -> bool:
    return cache_folder() is not None and device.is_cpu and not device.is_several


@partial(jax.jit, static_argnums=(0, 1))
def _loaded(kernel: Any, static: tuple[int, ...], arguments: Any) -> Any:
    leaves, structure = jax.tree.flatten(arguments)
    shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
    facts = jax.__version__, _kernels_hash(), kernel.__name__, static, structure, shapes
    path = Path(str(cache_folder()), f"{hashlib.sha256(repr(facts).encode()).hexdigest()}.trace")
    if (content := _kept(path)) is None:
        flat = jax.jit(lambda *leaves: kernel(*jax.tree.unflatten(structure, leaves), *static))
        content = bytes(jax.export.export(flat, platforms=["cpu"])(*shapes).serialize())
        with suppress(OSError):
            write_whole(path, _checksum(path, content) + content)
    return jax.export.deserialize(bytearray(content)).call(*leaves)


def _kept(path: Path) -> bytes | None:
    """None if it is absent or damaged. Damage need not raise an error: it may change a constant."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[_CHECKSUM_BYTES:]
    return content if stored[:_CHECKSUM_BYTES] == _checksum(path, content) else None


def _checksum(path: Path, content: bytes) -> bytes:
    """With the name, so that one trace cannot pass for another."""
    return hashlib.sha256(path.name.encode() + content).digest()


@cache
def _kernels_hash() -> str:
    sources = sorted(Path(jaxbn_kernels.__file__).parent.rglob("*.py"))
    return __version__ + hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
