"""Caches where the home cannot be written. Beneath a plain file not even root can write."""

import os
import subprocess
import sys
from unittest import mock

import pytest

from boltzdyn import caches

VARIABLES = "XDG_CACHE_HOME XDG_CONFIG_HOME BOLTZDYN_CACHE MPLCONFIGDIR CUPY_CACHE_DIR"


@pytest.fixture(autouse=True)
def _no_home(tmp_path):
    (tmp_path / "file").touch()
    with mock.patch.dict(os.environ, HOME=str(tmp_path / "file" / "home")):
        for name in (*VARIABLES.split(), caches.READ_ONLY):
            os.environ.pop(name, None)
        yield


def test_a_home_that_can_be_written_is_left_alone(tmp_path):
    os.environ["HOME"] = str(tmp_path / "home")
    before = dict(os.environ)
    caches.make_writable(tmp_path / "fallback")
    assert dict(os.environ) == before
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_the_kernels_and_the_libraries_use_the_fallback_without_a_warning(tmp_path):
    caches.make_writable(tmp_path / "fallback")
    script = (
        "import matplotlib, platformdirs; from boltzdyn_kernels.cache import cache_folder;"
        "print(cache_folder().parent, matplotlib.get_cachedir(), matplotlib.get_configdir(),"
        "platformdirs.user_cache_dir('snakemake'), sep='\\n')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr == ""
    kernels, *others = done.stdout.splitlines()
    assert kernels == str(caches.folder())
    assert all(path.startswith(str(tmp_path / "fallback")) for path in (kernels, *others))


def test_the_users_own_choices_stay(tmp_path):
    chosen = {"BOLTZDYN_CACHE": str(tmp_path / "mine"), "MPLCONFIGDIR": str(tmp_path / "plots")}
    os.environ.update(chosen)
    caches.make_writable(tmp_path / "fallback")
    assert {name: os.environ[name] for name in chosen} == chosen
    assert os.environ["XDG_CACHE_HOME"] == str(tmp_path / "fallback")
