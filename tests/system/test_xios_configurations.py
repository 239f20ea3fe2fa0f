"""A small model runs the XML of real models, which is beside SLUICE_TEST_DATA."""

import re
import shutil
from math import prod
from pathlib import Path
from xml.etree import ElementTree

import netCDF4
import pytest
from xios_lab import script

LEVELS = 3
NEMOS_OWN_GRIDS = r"(grid_([TUVWF]))_(2D|3D|ncatice)(_inner)?"
MESH = {"faces": "2 2", "edges": "12 1", "nodes": "3 3"}


def mesh(**parts):
    return {name: f"unstructured {MESH[part]} {part}" for name, part in parts.items()}


# For each folder: the context, its domains, what else the model defines, and the number of steps.
OCEAN = dict.fromkeys([*(f"grid_{point}" for point in "TUVWF"), "gznl"], "curvilinear 4 2 area")
NEMO = ("nemo", OCEAN, "calendar NoLeap; timestep 86400", 365)
ADDED = """add mesh_info cell_area GridCells; field cell_area cells 1 index 1;
add others boundary_condition GridEdges; field boundary_condition edges 1 index 1"""
ELMER = ("elmerice", mesh(cells="faces", edges="edges", nodes="nodes"), f"timestep 15552000; {ADDED}", 4)
FESOM = dict.fromkeys(("nodes", "elements"), "unstructured 4 2 bounds")
MODELS = {
    "nemo/GYRE_PISCES": NEMO,
    "nemo/ORCA2_ICE_PISCES": NEMO,
    "elmerice/Xios": ELMER,
    "elmerice/Xios2": ELMER,
    "fesom": ("fesom", FESOM, "timestep 10800", 31 * 8),
    "lfric/example": (
        "gungho_atm",
        mesh(face="faces", edge="edges", node="nodes"),
        "calendar Gregorian; timestep 3600",
        12,
    ),
}


def elements_in(path, inherited=None, root=None):
    """The tag, attributes and node of each element in a file and its includes. Groups pass theirs on."""
    if root is None:
        root = ElementTree.fromstring(
            re.sub(r"<!--.*?-->|<\?xml.*?\?>", "", Path(path).read_text(), flags=re.DOTALL)
        )
    attributes = (inherited or {}) | root.attrib
    yield root.tag, attributes, root
    passed = {key: value for key, value in attributes.items() if key not in ("id", "src")}
    passed = passed if root.tag.endswith(("_group", "_definition")) else {}
    if "src" in root.attrib:
        yield from elements_in(root.get("src"), passed)
    for child in root:
        yield from elements_in(path, passed, child)


def commands_for(domains):
    """Those that define what the XML leaves open, and those that send each field on the model's own grids."""
    elements = [each for each in elements_in("iodef.xml") if "id" in each[1]]
    axes = [
        found for tag, found, node in elements if tag == "axis" and len(node) == 0 and "axis_ref" not in found
    ]
    lengths = {found["id"]: int(found.get("n_glo", LEVELS)) for found in axes}
    grids = {found["id"]: [part.attrib for part in node] for tag, found, node in elements if tag == "grid"}
    definitions = [f"axis {found['id']} {LEVELS} -" for found in axes if "n_glo" not in found]
    # NEMO replaces the marks in its files' names itself.
    marked = [found["id"] for tag, found, _ in elements if tag == "file" and "@" in found.get("name", "")]
    definitions += [f"rename_file {name} {name}" for name in marked]
    sends = []
    for tag, found, node in elements:
        name = found.get("grid_ref", "")
        if name not in grids and (words := re.fullmatch(NEMOS_OWN_GRIDS, name)):
            axis = {"2D": "-", "3D": f"depth{words[2].lower()}", "ncatice": "ncatice"}[words[3]]
            grids[name] = [{"domain_ref": words[1]}, *[{"axis_ref": axis}] * (axis != "-")]
            definitions.append(f"grid {name} {words[1]} {axis}")
        is_computed = node.text and node.text.strip() and "this" not in node.text
        if tag != "field" or "field_ref" in found or is_computed:
            continue
        parts = grids.get(name, [found])
        domain = next((part["domain_ref"] for part in parts if "domain_ref" in part), "-")
        levels = prod(lengths.get(part["axis_ref"], 0) for part in parts if "axis_ref" in part)
        if levels and (domain == "-" or domain in domains):
            sends.append(f"field '{found['id']}' {domain} {levels} index 1")
    return definitions, sends


@pytest.mark.parametrize("folder", MODELS)
def test_a_small_model_runs_the_xml_of_a_real_one(xios, data, monkeypatch, folder):
    if not (data.parent / "xios/configs").exists():
        pytest.skip("there are no XIOS configurations beside SLUICE_TEST_DATA")
    shutil.copytree(data.parent / "xios/configs", "configs", copy_function=shutil.copyfile)
    monkeypatch.chdir(f"configs/{folder}")
    Path().chmod(0o700)
    if folder == "fesom":
        # Its partner's context is not published, and it expects a coupler.
        Path("context_ifs.xml").write_text('<context id="oifs"/>')
        Path("iodef.xml").write_text(re.sub("(using_oasis.*)true", r"\1false", Path("iodef.xml").read_text()))
    assert "is valid" in xios.lab.command("sluice", "check", "iodef.xml")
    context, domains, more, steps = MODELS[folder]
    definitions, sends = commands_for(domains)
    sizes = [f"domain {name} {words}" for name, words in domains.items()]
    script(
        "; ".join(
            [f"context {context}", more, *sizes, *definitions, "close", *sends, f"run 1 {steps}", "end"]
        )
    )
    xios.launch()
    paths = list(Path().glob("*.nc"))
    assert paths
    for path in paths:
        with netCDF4.Dataset(path) as file:
            fields = {
                name: each[...] for name, each in file.variables.items() if "online_operation" in vars(each)
            }
        assert fields and [name for name, values in fields.items() if values.count() == 0] == [], path
