"""What the import linter cannot check."""

from graphlib import TopologicalSorter

import grimp

from tests.support import ROOT


def test_no_file_is_more_than_two_folders_deep():
    folders = ("core", "lexicons", "streams", "tests", "deploy", "docs")
    deep = [
        path for name in folders for path in (ROOT / name).glob("*/*/*") if "__pycache__" not in path.parts
    ]
    assert deep == []


def test_core_has_at_most_eight_loose_files():
    assert len(list((ROOT / "core").glob("*.py"))) <= 8


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("skipstream.core", "skipstream.streams", "skipstream.lexicons", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 300
