from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and those for type checking count too."""
    graph = grimp.build_graph("hyptool", cache_dir=None)
    modules = graph.modules - {"hyptool"}  # the root only hands out the public names
    imports = {module: graph.find_modules_directly_imported_by(module) & modules for module in modules}
    # A circle raises a CycleError, which lists its modules.
    assert set(TopologicalSorter(imports).static_order()) == modules
