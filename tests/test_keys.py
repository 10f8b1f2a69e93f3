"""What a job's key covers of the code that it runs."""

import ast
import importlib
import sys
from unittest import mock

import pytest

from boltzdyn.provenance import code

SOURCE = '''
"""A module."""
class Rule(Base, replayable=True):
    """A rule."""
    rate: float = 1e-3
    def step(self, /, batch, *more, k=None, **rest) -> None:
        for case in batch[1:]:  # all but the first
            print(f"{case!r:>{k}} é {len(more):3d}", b"x", ...)
'''


def hashed(text):
    return code.syntax_hash(ast.parse(text))


def test_a_hash_is_the_same_on_every_python():
    assert hashed(SOURCE) == "ebed9dce803a4e52"


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("A rule.", "Another.", True),
        ('"""A module."""', "", True),
        ("# all but the first", "\n\n            # other words", True),
        ("1e-3", "(0.001)", True),
        ("1e-3", "1e-4", False),
        ("k=None", "k", False),
        ("[1:]", "[:1]", False),
        ('b"x"', '"x"', False),
        ("!r", "", False),
    ],
)
def test_only_changes_of_the_code_itself_count(old, new, same):
    assert (hashed(SOURCE.replace(old, new)) == hashed(SOURCE)) == same


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    files = {
        "mine/__init__.py": "from . import start",
        "mine/start.py": "",
        "mine/deep/__init__.py": "",
        "mine/deep/rule.py": "import numpy,beside,boltzdyn as bd\nfrom ..maths import f\nbd.adapt",
        "mine/maths.py": "def f():\n    from mine.late import g",
        "mine/late.py": "",
        "mine/unused.py": "",
        "beside.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.invalidate_caches()


@pytest.mark.usefixtures("plugin")
def test_a_plugins_imports_are_followed_without_running_them():
    found = set(code.module_hashes(["mine.deep.rule"]))
    own = {"mine", "mine.start", "mine.deep", "mine.deep.rule", "mine.maths", "mine.late", "beside"}
    assert {name for name in found if not name.startswith("boltzdyn")} == own
    assert "boltzdyn.core.adaptation" in found
    assert "mine" not in sys.modules


@pytest.mark.parametrize("module", ["nowhere.rule", "boltzdyn.gone", "__main__"])
def test_code_that_cannot_be_found_is_an_error(module):
    with pytest.raises(code.MissingCodeError, match="cannot be found"):
        code.code_hash((module,))


@pytest.fixture
def hash_anew(tmp_path, monkeypatch):
    """The hash that a new process would give a module with some text."""
    monkeypatch.setenv("BOLTZDYN_CACHE", str(tmp_path / "cache"))

    def read(text, package="mine"):
        (tmp_path / "module.py").write_text(text)
        return code._remembered(tmp_path / "module.py", package)

    return read


def test_a_module_is_parsed_again_only_if_its_text_or_its_package_differs(hash_anew):
    with mock.patch.object(code, "_parsed", wraps=code._parsed) as parsed:
        text = "from . import a"
        assert hash_anew(text) == hash_anew(text) == (hashed(text), {"mine", "mine.a"})
        assert parsed.call_count == 1
    assert hash_anew(text, "other") == (hashed(text), {"other", "other.a"})
    assert hash_anew("from . import b") == (hashed("from . import b"), {"mine", "mine.b"})


def test_a_damaged_or_unwritable_cache_changes_no_hash(hash_anew, tmp_path, monkeypatch):
    expected = hash_anew(SOURCE)
    (entry,) = tmp_path.glob("cache/modules/*")
    whole = entry.read_text()
    for damaged in ("", whole[:-5], "7", whole.replace(expected[0], "0" * 16)):
        entry.write_text(damaged)
        assert hash_anew(SOURCE) == expected
    monkeypatch.setenv("BOLTZDYN_CACHE", str(entry))  # no folder can be made beneath a file
    assert hash_anew(SOURCE) == expected
