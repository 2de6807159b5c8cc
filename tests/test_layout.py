"""What the import linter cannot check."""

from tests.support import ROOT


def test_no_file_is_more_than_two_folders_deep():
    folders = ("core", "lexicons", "streams", "tests", "deploy", "docs")
    deep = [
        path for name in folders for path in (ROOT / name).glob("*/*/*") if "__pycache__" not in path.parts
    ]
    assert deep == []


def test_core_has_at_most_eight_loose_files():
    assert len(list((ROOT / "core").glob("*.py"))) <= 8
