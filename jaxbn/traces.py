"""Large kernels, traced once and kept on disk.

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
from jaxbn.environment import traces_folder
from jaxbn.files import write_whole
from jaxbn_kernels.spreading import device_count


def call(kernel: Any, *arguments: Any) -> Any:
    """`kernel(*arguments)`, of which the last is its one static argument."""
    if traces_folder() is None or device_count() > 1:
        return kernel(*arguments)
    return _from_trace(kernel, arguments[-1], arguments[:-1])


@partial(jax.jit, static_argnums=(0, 1))
def _from_trace(kernel: Any, static: int, arguments: Any) -> Any:
    leaves, structure = jax.tree.flatten(arguments)
    shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
    platform = jax.default_device.value.platform
    facts = jax.__version__, _kernels_hash(), platform, kernel.__name__, static, structure, shapes
    path = Path(str(traces_folder()), f"{hashlib.sha256(repr(facts).encode()).hexdigest()}.trace")
    try:
        content = path.read_bytes()
    except OSError:
        flat = jax.jit(lambda *leaves: kernel(*structure.unflatten(leaves), static))
        content = bytes(
            jax.export.export(flat, platforms=[_EXPORTED_AS.get(platform, platform)])(
                *shapes
            ).serialize()
        )
        with suppress(OSError):
            write_whole(path, content)
    return jax.export.deserialize(bytearray(content)).call(*leaves)


_EXPORTED_AS = {"gpu": "cuda"}


@cache
def _kernels_hash() -> str:
    sources = sorted(Path(jaxbn_kernels.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
