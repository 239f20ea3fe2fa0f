"""Writes one of the XIOS binding's Fortran files from the table of attributes: generate.py TABLE FILE."""

import sys
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

TYPES = {
    "text": "character(*)",
    "flag": "logical",
    "integer": "integer",
    "real": "real(c_double)",
    "duration": "type(xios_duration)",
    "date": "type(xios_date)",
}
# What an element may contain, apart from transformations and the members of a group.
CHILDREN = {
    "grid": ["domain", "axis", "scalar"],
    "file": ["field", "fieldgroup", "variable", "variablegroup"],
    "field": ["variable", "variablegroup"],
}
INTENTS = {"set": "in", "get": "out", "is_defined": "out"}
# XIOS has many small modules. Each of them offers everything here.
SMALL_MODULES = ["ixios", "ixml_tree", "idata", "idate", "iduration", "icalendar"]


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str
    rank: int

    def declaration(self, action: str) -> str:
        if action == "is_defined":
            return f"logical, intent(out), optional :: {self.name}"
        return f"{TYPES[self.type]}, intent({INTENTS[action]}), optional :: {self.name}{ranges(self.rank)}"

    def statement(self, action: str) -> str:
        name = self.name
        if action == "is_defined":
            return f'if (present({name})) {name} = has_attribute(element, "{name}")'
        if self.rank == 0:
            return f'if (present({name})) call {action}_{self.type}(element, "{name}", {name})'
        return f'if (present({name})) call {action}_{self.type}s(element, "{name}", {name}, shape({name}))'


@dataclass
class Kind:
    name: str
    has_groups: bool
    parent: str | None
    attributes: list[Attribute] = field(default_factory=list)

    def handles(self) -> list[str]:
        """The names of its Fortran types, without xios_. The calendar has calls of its own instead."""
        if self.name == "calendar":
            return []
        return [self.name, self.name + "group"] if self.has_groups else [self.name]

    def arguments_for(self, handle: str) -> str:
        return f'"{self.name}", .{str(handle != self.name).lower()}.'


@dataclass
class Module:
    name: str
    uses: list[str]
    is_private: bool = True
    declarations: list[str] = field(default_factory=list)
    generics: dict[str, list[str]] = field(default_factory=dict)
    procedures: list[str] = field(default_factory=list)

    def add(
        self, heading: str, name: str, arguments: Iterable[str], body: list[str], generic: str = ""
    ) -> None:
        self.procedures += [f"{heading} {name}({', '.join(arguments)})", *indented(body), "end"]
        if name.startswith("xios_"):
            self.declarations.append(f"public :: {name}")
        if generic:
            self.generics.setdefault(generic, []).append(name)

    def lines(self) -> Iterator[str]:
        yield f"module {self.name}"
        yield from indented([*(f"use {used}" for used in self.uses), "implicit none"])
        yield from indented(["private"] * self.is_private + self.declarations)
        for generic, names in self.generics.items():
            yield from indented([f"public :: {generic}", f"interface {generic}"])
            yield from indented([f"  module procedure {', '.join(names)}", "end interface"])
        yield from ["contains"] * bool(self.procedures) + indented(self.procedures) + ["end module"]


def indented(lines: Iterable[str]) -> list[str]:
    return ["  " + line for line in lines]


def ranges(rank: int) -> str:
    return f"({', '.join(':' * rank)})" if rank else ""


def read_table(path: Path) -> list[Kind]:
    kinds: list[Kind] = []
    for words in map(str.split, path.read_text().splitlines()):
        if not words or words[0].startswith("#"):
            continue
        if words[0].startswith("["):
            kinds.append(Kind(words[0][1:-1], "grouped" in words, words[2] if "in" in words else None))
        elif "|" in words[1]:
            kinds[-1].attributes.append(Attribute(words[0], "text", 0))
        else:
            type_name = words[1].rstrip("1234567")
            kinds[-1].attributes.append(Attribute(words[0], type_name, int(words[1][len(type_name) :] or 0)))
    return kinds


def add_value_calls(module: Module, type_name: str, action: str) -> None:
    """The calls for one value and for an array. C gets a copy, in which a flag is an int."""
    stored = {"text": "character(len(values), c_char)", "flag": "integer(c_int)"}.get(
        type_name, TYPES[type_name]
    )
    start = ["type(c_ptr), intent(in) :: element", "character(*), intent(in) :: name"]
    length = "len(values)" if type_name == "text" else "0"
    call = f"call c_{action}(element, name//c_null_char, c_loc(copy), {length}, size(lengths), lengths)"
    copy_in = "merge(1, 0, values)" if type_name == "flag" else "values"
    copy_out = "copy(:size(values))" + (" /= 0" if type_name == "flag" else "")
    body = [
        *start,
        "integer, intent(in) :: lengths(:)",
        f"{TYPES[type_name]}, intent({INTENTS[action]}) :: values(product(lengths))",
        f"{stored}, allocatable, target :: copy(:)",
        "allocate (copy(size(values) + 1))",
        *([f"copy(:size(values)) = {copy_in}", call] if action == "set" else [call, f"values = {copy_out}"]),
    ]
    module.add("subroutine", f"{action}_{type_name}s", ["element", "name", "values", "lengths"], body)
    body = [*start, f"{TYPES[type_name]}, intent({INTENTS[action]}) :: value"]
    if action == "set":
        body.append(f"call set_{type_name}s(element, name, [value], [integer ::])")
    else:
        body.append(f"{TYPES[type_name].replace('*', 'len(value)')} :: values(1)")
        body += [f"call get_{type_name}s(element, name, values, [integer ::])", "value = values(1)"]
    module.add("subroutine", f"{action}_{type_name}", ["element", "name", "value"], body)


def attributes_module(kinds: list[Kind]) -> Module:
    """For each kind of element, one procedure that sets any of its attributes, and so on."""
    module = Module("sluice_xios_attributes", ["sluice_xios_c_calls"], is_private=False)
    for type_name in TYPES:
        for action in ("set", "get"):
            add_value_calls(module, type_name, action)
    for kind in (kind for kind in kinds if kind.attributes):
        for action in INTENTS:
            body = ["type(c_ptr), intent(in) :: element"]
            body += [each.declaration(action) for each in kind.attributes]
            body += [each.statement(action) for each in kind.attributes]
            module.add(
                "subroutine", f"{action}_{kind.name}", ["element", *(a.name for a in kind.attributes)], body
            )
    return module


def add_handle_calls(module: Module, kind: Kind, handle: str) -> None:
    module.declarations += [
        f"type, public :: xios_{handle}",
        "  type(c_ptr) :: element = c_null_ptr",
        "end type",
    ]
    which = kind.arguments_for(handle)
    body = ["character(*), intent(in) :: idt", f"type(xios_{handle}), intent(out) :: ret"]
    body.append(f"ret%element = element_named({which}, idt)")
    module.add("subroutine", f"xios_get_{handle}_handle", ["idt", "ret"], body, "xios_get_handle")
    body = ["character(*), intent(in) :: idt", f"xios_is_valid_{handle} = has_element({which}, idt)"]
    module.add("logical function", f"xios_is_valid_{handle}", ["idt"], body)

    names = [each.name for each in kind.attributes]
    for action in INTENTS if names else ():
        declarations = [each.declaration(action) for each in kind.attributes]
        call = f"call {action}_{kind.name}({{}}, {', '.join(names)})"
        by_id = [f"character(*), intent(in) :: {handle}_id", *declarations]
        by_id.append(call.format(f"element_named({which}, {handle}_id)"))
        module.add("subroutine", f"xios_{action}_{handle}_attr", [f"{handle}_id", *names], by_id)
        by_handle = [f"type(xios_{handle}), intent(in) :: {handle}_hdl", *declarations]
        by_handle.append(call.format(f"{handle}_hdl%element"))
        name = f"xios_{action}_{handle}_attr_hdl"
        module.add("subroutine", name, [f"{handle}_hdl", *names], by_handle, f"xios_{action}_attr")


def add_child_call(module: Module, parent: str, kind: Kind, child: str) -> None:
    body = [
        f"type(xios_{parent}), intent(in) :: parent_hdl",
        f"type(xios_{child}), intent(out) :: child_hdl",
        "character(*), intent(in), optional :: child_id",
        f"child_hdl%element = new_child(parent_hdl%element, {kind.arguments_for(child)}, child_id)",
    ]
    stem = child.removesuffix(f"_to_{parent}").replace("_", "")
    name = f"xios_add_{child}" if parent == kind.name + "group" else f"xios_add_{stem}to{parent}"
    module.add("subroutine", name, ["parent_hdl", "child_hdl", "child_id"], body, "xios_add_child")


def elements_module(kinds: list[Kind]) -> Module:
    module = Module("sluice_xios_elements", ["sluice_xios_attributes"])
    for kind in kinds:
        for handle in kind.handles():
            add_handle_calls(module, kind, handle)
            parents = [parent for parent, children in CHILDREN.items() if handle in children]
            parents += [kind.name + "group"] if kind.has_groups else []
            for parent in [kind.parent] if kind.parent else parents:
                add_child_call(module, parent, kind, handle)
    return module


def add_field_call(module: Module, action: str, size: int, rank: int, by_id: bool) -> None:
    real, is_send = f"real(c_{'float' if size == 4 else 'double'})", action == "send"
    first = "fieldid" if by_id else "field_hdl"
    body = [
        f"{'character(*)' if by_id else 'type(xios_field)'}, intent(in) :: {first}",
        f"{real}, intent({'in' if is_send else 'inout'}) :: data{ranges(rank)}",
        *["integer, intent(in), optional :: tileid"] * is_send,
    ]
    named = "c_null_ptr, fieldid, len(fieldid)" if by_id else 'field_hdl%element, "", 0'
    array = "data" if rank else "one"
    arguments = f"{named}, {array}, {size}, {max(rank, 1)}, shape({array}, c_int64_t)"
    call = f"call c_send({arguments}, tileid)" if is_send else f"call c_receive({arguments})"
    if rank == 0:
        body += [f"{real} :: one(1)", "one = data"]
    body += [f"if (c_is_wanted({named})) {call}"] if is_send else [call, *["data = one(1)"] * (rank == 0)]
    name = f"{action}_{size}_{rank}_{'id' if by_id else 'handle'}"
    module.add("subroutine", name, [first, "data", *["tileid"] * is_send], body, f"xios_{action}_field")


def fields_module() -> Module:
    module = Module("sluice_xios_fields", ["sluice_xios_c_calls", "sluice_xios_elements, only: xios_field"])
    for action in ("send", "recv"):
        for size in (4, 8):
            for rank in range(8):
                add_field_call(module, action, size, rank, by_id=True)
                add_field_call(module, action, size, rank, by_id=False)
    return module


def public_modules(kinds: list[Kind]) -> list[Module]:
    parts = [f"sluice_xios_{name}" for name in ("calendars", "contexts", "dates", "elements", "fields")]
    handles = [
        handle for kind in kinds if kind.has_groups or kind.name == "context" for handle in kind.handles()
    ]
    small = SMALL_MODULES + [f"i{handle}_attr" for handle in handles]
    small += [f"i{handle}" for handle in handles if not handle.endswith("group")]
    return [
        Module("xios", parts, is_private=False),
        *(Module(name, ["xios"], is_private=False) for name in small),
    ]


def main() -> None:
    kinds, path = read_table(Path(sys.argv[1])), Path(sys.argv[2])
    modules = {
        "attributes": [attributes_module(kinds)],
        "elements": [elements_module(kinds)],
        "fields": [fields_module()],
        "xios": public_modules(kinds),
    }[path.stem]
    lines = [
        " &\n      ".join(textwrap.wrap(line, 110, break_long_words=False, break_on_hyphens=False))
        for module in modules
        for line in module.lines()
    ]
    path.write_text(
        "\n".join(["! The build has written this file from config/xios/attributes.txt.", *lines, ""])
    )


if __name__ == "__main__":
    main()
