"""Reads C declarations, so that tests can hold the Fortran and Python bindings to Sluice's headers.

A type is reduced to how it is passed: "i32", "i64", "double", "handle" for MPI's, or "pointer".
"""

import ctypes
import re
from pathlib import Path

CLIENT = Path(__file__).resolve().parents[2] / "client"
SCALARS = {
    **dict.fromkeys(["int", "int32_t", "sluice_id", "MPI_Fint"], "i32"),
    **dict.fromkeys(["long", "int64_t", "sluice_ticket", "size_t"], "i64"),
    **dict.fromkeys(["MPI_Comm", "MPI_Info"], "handle"),
    "double": "double",
    "void": "void",
    "sluice_handler": "pointer",
}


def without_comments(text):
    return re.sub(r"/\*.*?\*/|//[^\n]*|^#[^\n]*", "", text, flags=re.S | re.M)


def kind_of(declaration):
    if "*" in declaration:
        return "pointer"
    return next((SCALARS[word] for word in declaration.split() if word in SCALARS), "struct")


def functions_in(text):
    """{name: [the result's kind, and each parameter's]}"""
    pattern = r"^(?:SLUICE_API )?(\w[\w *]*?[ *])(sluice_\w+) ?\(((?:[^()]|\([^()]*\))*)\)\s*[;{]"
    return {
        name: [
            kind_of(result),
            *(kind_of(each) for each in listed.split(",") if each.strip() not in ("", "void")),
        ]
        for result, name, listed in re.findall(pattern, without_comments(text), re.M)
    }


def structs_in(text):
    """{name: [each member's kind]}. The members of a nested struct take its place."""
    bodies = dict(re.findall(r"typedef struct (\w+) \{(.*?)\}", without_comments(text), re.S))

    def kinds_in(body):
        for member in body.split(";")[:-1]:
            nested = None if "*" in member else bodies.get(member.split()[0])
            yield from kinds_in(nested) if nested else [kind_of(member)]

    return {name: list(kinds_in(body)) for name, body in bodies.items()}


def constants_in(text):
    return {name: int(value) for name, value in re.findall(r"\b(SLUICE_[A-Z_0-9]+) = (-?\d+)", text)}


def kind_of_ctype(ctype):
    code = getattr(ctype, "_type_", None)
    if code in ("i", "I", "l", "L", "q", "Q"):
        return f"i{8 * ctypes.sizeof(ctype)}"
    return "double" if code == "d" else "pointer"


def members_of(structure):
    return [kind_of_ctype(ctype) for _, ctype in structure._fields_]


def check_arguments(name, arguments):
    """ctypes passes a plain int as 32 bits, whatever the function takes."""
    passed = ["i32" if isinstance(each, int) else kind_of_ctype(type(each)) for each in arguments]
    declared = FUNCTIONS[name][1:]
    fits = [
        own == kind or (kind == "handle" and own in ("i32", "pointer"))
        for own, kind in zip(passed, declared, strict=True)
    ]
    assert all(fits), f"{name} takes {declared}, and not {passed}"


TEXT = "".join((CLIENT / "include/sluice" / name).read_text() for name in ("sluice.h", "bindings.h"))
FUNCTIONS, STRUCTS, CONSTANTS = functions_in(TEXT), structs_in(TEXT), constants_in(TEXT)
