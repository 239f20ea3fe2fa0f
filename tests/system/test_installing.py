"""Sluice as its users get it: installed outside the checkout."""

import json
import os
import shutil
import sys
from pathlib import Path

import jsonschema
import pytest
import xios_lab
import yaml
from harness import BUILD, ROOT, Process, make_input, read

pytestmark = pytest.mark.uninstrumented


def use_installed_xios(lab, home, env):
    """Builds a model as one that asks for XIOS's home does, and with pkg-config."""
    field = '<field id="a" domain_ref="d"/>'
    context = xios_lab.definitions(field, '<file name="xios"><field field_ref="a"/></file>')
    xios_lab.iodef({"main": context}, using_server=True)
    xios_lab.script("context main; domain d rectilinear 2 2 -; close; field a d 1 index 1; run 1 1; end")
    for flags in ('-I"$2/inc" -L"$2/lib" -lxios -lstdc++', "$(pkg-config --cflags --libs sluice-xios)"):
        build = f'mpifort -ffree-line-length-none "$1" -o model {flags}'
        lab.command("sh", "-c", build, "sh", ROOT / "tests/system/xios_model.f90", home, env=env)
        lab.command("mpiexec", "-n", 2, "./model", ":", "-n", 1, home / "bin/xios_server.exe", env=env)
        assert (xios_lab.values("xios.nc") == xios_lab.sent(1, 2, 2)).all()
        Path("xios.nc").unlink()


def use_installed(lab, prefix):
    """Builds and runs a program in each language, with nothing of the build on any path."""
    libraries = next(prefix.glob("lib*/**/libsluice-client.so.0")).parent
    env = {
        name: os.pathsep.join(
            [
                str(first),
                *(each for each in os.environ[name].split(os.pathsep) if not each.startswith(str(BUILD))),
            ]
        )
        for name, first in {"PATH": prefix / "bin", "PKG_CONFIG_PATH": libraries / "pkgconfig"}.items()
    } | {"LD_LIBRARY_PATH": "", "PYTHONPATH": str(libraries / "python")}
    shutil.copytree(ROOT / "docs/examples", "src")
    script = """
    cc src/minimal.c -o minimal $(pkg-config --cflags --libs sluice)
    mpifort src/minimal.f90 -o minimal_f $(pkg-config --cflags --libs sluice-fortran)
    cmake -S src -B cmake -G Ninja "-DCMAKE_PREFIX_PATH=$1"
    cmake --build cmake
    """
    lab.command("sh", "-ec", script, "sh", prefix, env=env)
    for program in (
        ["./minimal"],
        ["./minimal_f"],
        ["cmake/minimal"],
        ["cmake/minimal_f"],
        [sys.executable, "src/minimal.py"],
    ):
        lab.command("sluice", "run", "-n", 2, "--", *program, env=env)
        assert read("minimal.nc")[2, 3, 0] == 294
        Path("minimal.nc").unlink()
    make_input("in.nc", name="sst", time=2, lat=2, lon=2)
    lab.command("cmake/forcing", "in.nc", "used.nc", env=env | {"SLUICE_CONTACT": "attached"})
    assert list(read("used.nc", "sst")[:, 0, 0]) == [0, 1, 2, 3]
    assert "is valid" in lab.command(
        "sluice", "check", prefix / "share/sluice/examples/climate.yaml", env=env
    )
    assert (prefix / "share/sluice/sluice.schema.json").exists()
    use_installed_xios(lab, libraries / "sluice/xios", env)
    assert str(BUILD) not in lab.command("ldd", "minimal", "minimal_f", *libraries.glob("*.so"), env=env)
    return env


def test_the_build_installs_for_every_language(lab):
    """It is staged, as a package would be, and then moved."""
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    usual = next(option["value"] for option in options if option["name"] == "prefix")
    lab.command("meson", "install", "--no-rebuild", "-C", BUILD, "--destdir", Path("stage").absolute())
    prefix = Path("stage" + usual).rename("moved").absolute()
    use_installed(lab, prefix)


@pytest.mark.long
@pytest.mark.parametrize("source", ["archive", "clone"])
def test_the_source_installs_for_every_language(lab, source):
    """The clone is built without netCDF-C."""
    script = {
        "archive": """
        git clone -q "file://$1" checkout && meson setup checkout/build checkout
        meson dist -C checkout/build --no-tests --formats gztar
        tar xf checkout/build/meson-dist/sluice-*.tar.gz && mv sluice-* source && rm -rf checkout
        meson setup source/build source --prefix "$PWD/prefix" -Doptimization=0
        """,
        "clone": """
        git clone -q "file://$1" source
        meson setup source/build source --prefix "$PWD/prefix" -Doptimization=0 -Dnetcdf=disabled
        """,
    }[source] + "ninja -C source/build -j 2 install && rm -rf source"
    Process(lab, ["sh", "-ec", script, "sh", ROOT]).finish(timeout=1200)
    env = use_installed(lab, Path("prefix").absolute())
    command = "sluice", "run", "-n", 1, "--set", "files.format=netcdf4", "--", "./minimal"
    log = lab.command(*command, env=env, succeeds=source == "archive")
    assert ("built without a parallel netCDF-C" in log) == (source == "clone")


def test_pip_installs_the_python_binding(lab):
    shutil.copytree(ROOT / "client/bindings/python", "checkout/client/bindings/python")
    shutil.copy(ROOT / "pyproject.toml", "checkout")
    lab.command(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        "site",
        "./checkout",
    )
    env = {"PYTHONPATH": "site", "LD_LIBRARY_PATH": ""}
    lab.command("sluice", "run", "-n", 2, "--", sys.executable, ROOT / "docs/examples/minimal.py", env=env)
    assert read("minimal.nc")[2, 3, 0] == 294 and Path("site/sluice/py.typed").exists()
    version = lab.command("sluice", "--version").split()[1]
    assert Path(f"site/sluice-{version}.dist-info").exists()


def test_the_json_schema_takes_the_examples_and_refuses_slips(lab):
    schema = json.loads(lab.command("sluice", "schema"))
    validator = jsonschema.Draft202012Validator(schema)
    examples = [*ROOT.glob("config/examples/*.yaml"), *ROOT.glob("docs/examples/*.yaml")]
    assert examples
    for path in examples:
        validator.validate(json.loads(json.dumps(yaml.safe_load(path.read_text()), default=str)))
    for slip in (
        "client: {bufer: 1}",
        "files: {format: grib}",
        "streams: {s: {fields: [{feld: T}]}}",
        "groups: {g: {}}",
    ):
        assert not validator.is_valid(yaml.safe_load(slip))
