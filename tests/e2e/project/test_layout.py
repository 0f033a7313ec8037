"""The tree is as docs/architecture.md says: includes point one way, and no two things share a name."""
import graphlib
import re
from collections import defaultdict

from harness import ROOT

BASE = ["common", "record", "counters/metrics", "counters/plan", "counters/cpu", "counters/gpu"]
# A folder may include those before it in its own list. One that is not listed goes with the nearest above it.
LIBRARY = [*BASE, "intercept", "intercept/host", "intercept/hsa", "intercept/sdk", "writers", "preload"]
SOURCE_FOLDERS = ["intercept/hsa", "intercept/sdk"]
COMMAND = [*BASE, "writers", "cli/files", "cli/workers", "cli/render", "cli/options", "cli/formats", "cli/results",
           "cli/analysis", "cli/views", "cli/launch", "cli/doctor", "cli/extras", "cli/commands", "cli/manual", "cli"]

SOURCES = {path.relative_to(ROOT): path.read_text() for top in {folder.split("/")[0] for folder in LIBRARY + COMMAND}
           for path in (ROOT / top).rglob("*.[ch]")}
INCLUDES = [(file, type(file)(header)) for file, text in SOURCES.items()
            for header in re.findall(r'^#include "(.*\.h)"', text, re.MULTILINE)]


def layer(file):
    return next(str(folder) for folder in file.parents if str(folder) in LIBRARY + COMMAND)


def may_include(file, header):
    return any(layer(file) in order and layer(header) in order[:order.index(layer(file)) + 1]
               for order in (LIBRARY, COMMAND))


def used_twice(pairs):
    places = defaultdict(set)
    for name, place in pairs:
        places[name].add(str(place))
    assert len(places) > 100
    return [f"{name}: {sorted(where)}" for name, where in places.items() if len(where) > 1]


def test_a_folder_includes_only_those_before_it():
    assert {layer(file) for file in SOURCES} == set(LIBRARY + COMMAND)
    assert [f"{file}: {header}" for file, header in INCLUDES if not may_include(file, header)] == []


def test_no_folders_include_each_other_at_any_depth():
    folders = graphlib.TopologicalSorter()
    for file, header in INCLUDES:
        if file.parent != header.parent:
            folders.add(str(file.parent), str(header.parent))
    order = list(folders.static_order())
    assert order.index("cli/formats/csv") < order.index("cli/formats") < order.index("cli/commands")


def test_only_the_list_of_sources_reaches_into_one():
    # Samples of program counters are no rows, and go to the writer by a way of their own.
    assert [(str(file), str(header)) for file, header in INCLUDES if not header.name.startswith("sample")
            and layer(header) in SOURCE_FOLDERS and layer(file) not in SOURCE_FOLDERS] == [
        ("preload/gpu/backend.c", "intercept/hsa/tool.h"), ("preload/gpu/backend.c", "intercept/sdk/sdk_source.h")]
    assert [str(file) for file, text in SOURCES.items() if layer(file).startswith(("intercept", "preload"))
            and layer(file) not in SOURCE_FOLDERS and "#include <hsa/" in text] == []
    assert {str(file.parent) for file, text in SOURCES.items() if "#include <rocprofiler-sdk/" in text} == {
        "intercept/sdk/plugin"}


def test_no_two_files_share_a_name():
    # A command's file has the name that users type.
    assert used_twice((file.stem, file.parent) for file in SOURCES if file.parent.name != "commands") == []


def test_no_two_types_share_a_name():
    assert used_twice((tag, file) for file, text in SOURCES.items()
                      for tag in re.findall(r"\b(?:struct|enum|union) (\w+) \{", text)) == []
