"""The Fortran and Python bindings declare the C interface again. These tests hold them to the header.

Python's calls have no declarations, so python_calls.py checks the arguments of each as it makes it.
"""

import sys

import c_header
from c_header import CONSTANTS, FUNCTIONS, STRUCTS
from harness import BUILD, ROOT

FORTRAN = ROOT / "client/bindings/fortran"


def as_c(lab, name):
    """What the Fortran compiler makes of a module's bind(C) declarations."""
    (modules,) = (BUILD / "client/bindings/fortran").glob("libsluice-fortran.*.p")
    return lab.command("mpifort", "-fc-prototypes", "-fsyntax-only", f"-I{modules}", FORTRAN / name)


def test_fortran_declares_each_function_as_c_defines_it(lab):
    bridge = c_header.functions_in("".join(path.read_text() for path in FORTRAN.glob("*.cpp")))
    declared = c_header.functions_in(as_c(lab, "c_calls.f90"))
    assert len(declared) == (FORTRAN / "c_calls.f90").read_text().count('name="sluice_')
    assert declared == {name: (FUNCTIONS | bridge)[name] for name in declared}


def test_fortran_has_the_header_s_structs_and_constants(lab):
    structs = c_header.structs_in(as_c(lab, "files.f90") + as_c(lab, "groups.f90"))
    # The others are Fortran's own types, which C never sees. c_list is only a part of the structs.
    shared = [members for name, members in structs.items() if name.startswith("c_") and name != "c_list"]
    assert sorted(shared) == sorted(STRUCTS.values())
    assert c_header.constants_in("".join(path.read_text() for path in FORTRAN.glob("*.f90"))) == CONSTANTS


def test_python_has_the_header_s_structs_and_constants(lab):
    # Importing the package starts MPI, so this runs in a process of its own.
    lab.command(sys.executable, __file__)


def check_python():
    from sluice import _arrays, _context, _definitions, _errors, _files, _groups, _library

    structs = {
        "dim_info": _files.CDim,
        "att_info": _files.CAtt,
        "var_info": _files.CVar,
        "file_info": _files.CFile,
        "event": _groups.CEvent,
    }
    assert {f"sluice_{name}": c_header.members_of(each) for name, each in structs.items()} == STRUCTS
    types = ["BYTE", "CHAR", "SHORT", "INT", "FLOAT", "DOUBLE", "UBYTE", "USHORT", "UINT", "INT64", "UINT64"]
    dtypes = ["i1", "S1", "i2", "i4", "f4", "f8", "u1", "u2", "u4", "i8", "u8"]
    errors = {
        "INVAL": "Invalid",
        "ORDER": "OutOfOrder",
        "RANGE": "OutOfRange",
        "MISMATCH": "Mismatch",
        "EXIST": "Exists",
        "IO": "FileError",
        "CONNECT": "ConnectionFailed",
        "TIMEOUT": "Timeout",
        "LIMIT": "OverLimit",
        "ABORTED": "Aborted",
        "LOST": "Lost",
        "STOPPED": "Stopped",
        "NOMEM": "OutOfMemory",
        "ABSENT": "Absent",
    }
    own = {
        **{name: getattr(_library, name) for name in ("NONE", "NEXT", "FIELDS")},
        **{name: _arrays.DTYPES.index(dtype) + 1 for name, dtype in zip(types, dtypes, strict=True)},
        **{f"E{name}": getattr(_errors, kind).code for name, kind in errors.items()},
        **{f"LOG_{name.upper()}": level for level, name in enumerate(_context.LEVELS)},
        **{f"EVENT_{kind.name}": kind.value for kind in _groups.EventKind},
        "STRING": _definitions.STRING,
    }
    assert own == {name: CONSTANTS[f"SLUICE_{name}"] for name in own}


if __name__ == "__main__":
    check_python()
