"""Forked processes, and the cache that commands share."""

import os
import subprocess
import sys

import pytest

import jaxbn
from builders import COMMAND, INPUTS, course_of
from jaxbn._runtime import program_cache

PRELUDE = f"""
import multiprocessing, warnings
import jaxbn, pandas

warnings.simplefilter("ignore")
DATA = pandas.read_csv({str(INPUTS / "base.csv")!r})
ARCS = [("rain", "wet")]

def work(job):
    eval(job)

def in_fork(job):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            pool.map_async(work, [job]).get(100)
            print("done")
        except RuntimeError as error:
            print("use spawn" if "get_context('spawn')" in str(error) else error)
"""


def printed_by(script):
    done = subprocess.run([sys.executable, "-c", PRELUDE + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_fork_works_until_the_parent_has_used_jax_and_then_says_to_spawn():
    script = """
jaxbn.learn
in_fork("jaxbn.score(DATA, ARCS)")
result = jaxbn.learn(DATA)
in_fork("jaxbn.learn(DATA)")
in_fork("jaxbn.learn(DATA.mask(DATA.index.to_series() < 5, axis=0), 'dm-gabn')")
in_fork("jaxbn.score(DATA, ARCS)")
in_fork("jaxbn.fit(DATA, ARCS)")
in_fork("jaxbn.inspect(DATA), result.sample(5), jaxbn.compare(result, ARCS)")
jaxbn.score(DATA, ARCS)
"""
    assert printed_by(script) == ["done", *["use spawn"] * 4, "done"]


def test_the_parents_own_use_of_jax_counts():
    script = """
from jaxbn import learn
import jax
jax.numpy.ones(3).sum()
in_fork("learn(DATA)")
"""
    assert printed_by(script) == ["use spawn"]


def damaged(content, way):
    middle = len(content) // 2
    flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
    return [content[:middle], flipped, b""][way % 3]


def test_a_damaged_cache_heals_silently(tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)

    def learned():
        arguments = [*COMMAND, "learn", INPUTS / "base.csv", "-o", tmp_path / "a.json"]
        done = subprocess.run(arguments, env=environment, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return course_of(jaxbn.load(tmp_path / "a.json"))

    def files():
        return {path: path.read_bytes() for path in sorted(tmp_path.glob("jaxbn/*"))}

    expected = learned()
    assert {path.name[-6:] for path in files()} == {".trace", "-cache"}
    for way, (path, content) in enumerate(files().items()):
        path.write_bytes(damaged(content, way))
    broken = files()
    assert learned() == expected
    healed = files()
    assert [path.name for path in broken if healed.get(path) == broken[path]] == []
    assert (learned(), files()) == (expected, healed)


@pytest.mark.parametrize("way", range(3))
def test_no_damage_or_other_name_passes_for_a_trace(tmp_path, way):
    path, other = tmp_path / "a.trace", tmp_path / "b.trace"
    stored = program_cache._checksum(path, program := bytes(range(200))) + program
    path.write_bytes(stored)
    assert program_cache._kept(path) == program
    path.write_bytes(damaged(stored, way))
    other.write_bytes(stored)
    assert (program_cache._kept(path), program_cache._kept(other)) == (None, None)


def test_a_commands_programs_have_a_checksum_even_beside_zstandard(tmp_path):
    (tmp_path / "zstandard.py").touch()
    script = (
        "from jaxbn._runtime.process import own_this_process; own_this_process()\n"
        "import zlib; from jax._src.compilation_cache import compress_executable\n"
        "assert zlib.decompress(compress_executable(b'program')) == b'program'"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
