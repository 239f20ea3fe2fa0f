"""Each of XIOS's attributes changes the output, is refused by name, or is listed as having no effect."""

import re
import shlex
from pathlib import Path

from harness import ROOT, dataset, make_input
from xios_lab import answers, iodef, script

BASE = """
calendar.type=Gregorian calendar.timestep=1h calendar.start_date=2000-01-01 domain.type=curvilinear \
    domain.ni_glo=4 domain.nj_glo=2
domain.data_dim=2 axis.n_glo=2 axis.value=(1,2)[1,2] scalar.value=1 field.operation=average field.field_ref=a
file.output_freq=2h file.name=@/o variable.type=int run.count=16 run.pattern=index
"""
EIGHT = "[1,2,3,4,5,6,7,8]"
CENTRES = f"domain.lonvalue_1d=(1,8){EIGHT} domain.latvalue_1d=(1,8){EIGHT} domain.nvertex=1"
CORNERS = f"{CENTRES} domain.bounds_lon_1d=(1,1)x(1,8){EIGHT} domain.bounds_lat_1d=(1,1)x(1,8){EIGHT}"
PLANES = (
    f"{CENTRES} domain.bounds_lon_2d=(1,1)x(1,4)x(1,2){EIGHT} domain.bounds_lat_2d=(1,1)x(1,4)x(1,2){EIGHT}"
)
GLOBE = "domain.type=rectilinear domain.lonvalue_1d=(1,4)[45,135,225,315] domain.latvalue_1d=(1,2)[-45,45]"
TILES = (
    "run.pattern=halves domain.ntiles=2 domain.tile_ibegin=(1,2)[0,2] "
    "domain.tile_jbegin=(1,2)[0,0] domain.tile_ni=(1,2)[2,2] "
    "domain.tile_nj=(1,2)[2,2] domain.tile_data_ni=(1,2)[2,2] domain.tile_data_nj=(1,2)[2,2]"
)
USERS = "calendar.type=user_defined calendar.day_length=3600 calendar.start_date=1"
MONTHS = f"{USERS} calendar.month_lengths=(1,2)[1,2]"
LEAPS = f"{MONTHS} calendar.leap_year_month=1 calendar.leap_year_drift=0.6 file.output_freq=1mo"
LARGE = "domain.ni_glo=400 run.count=1600"
SPLIT = "file.split_freq=2h"
SERIES = "file.timeseries=only field.ts_enabled=true"
BOUNDS = "axis.bounds=(1,2)x(1,2)[1,2,3,4]"
GRID_MASKS = "\n".join(
    f"grid.mask_{rank}d={'(1,1)x' * (rank - 1)}(1,16)[false{',true' * 15}]" for rank in range(1, 8)
)
RANGES = "\n".join(
    f"{kind}.{begin}=1 {kind}.{count}=1\n{kind}.{count}=1"
    for kinds, pairs in (
        ("zoom_domain extract_domain", ["ibegin ni", "jbegin nj"]),
        ("zoom_axis extract_axis", ["begin n"]),
    )
    for kind in kinds.split()
    for begin, count in map(str.split, pairs)
)
GENERATED = "\n".join(
    f"generate_rectilinear_domain.{bounds}{axis}_{end}=10"
    for bounds in ("", "bounds_")
    for axis in ("lat", "lon")
    for end in ("start", "end")
)

# Each line has a change, and then what both runs need for it to matter. A "+" is for the changed run
# alone, whose arrays then have another size. A text or a flag without a line becomes "other" or true.
CHANGES = f"""
calendar.type=NoLeap
calendar.timestep=30mi
calendar.start_date=2001-01-01
calendar.time_origin=1990-01-01
calendar.day_length=7200 {MONTHS}
calendar.month_lengths=(1,2)[2,2] {MONTHS}
calendar.year_length=7200 {USERS} calendar.year_length=3600
calendar.leap_year_month=2 {LEAPS}
calendar.leap_year_drift=0.1 {LEAPS}
calendar.leap_year_drift_offset=0.5 {LEAPS}
scalar.bounds=(1,2)[0,2]
scalar.bounds_name=other scalar.bounds=(1,2)[0,2]
scalar.prec=8
scalar.value=2
axis.begin=1 axis.n=1 axis.value=(1,1)[1] run.count=8
{BOUNDS}
axis.bounds_name=other {BOUNDS}
axis.formula_bounds=other {BOUNDS}
axis.formula_term_bounds=other {BOUNDS}
axis.data_begin=-1
axis.data_index=(1,2)[1,0]
axis.data_n=1 +run.count=8
axis.index=(1,2)[1,0]
axis.label=(1,2)[a,b]
axis.mask=(1,2)[true,false]
axis.n=1 axis.value=_reset_ +run.count=8
axis.n_glo=3 axis.n=2
axis.prec=8
axis.value=(1,2)[3,4]
domain.area=(1,4)x(1,2){EIGHT}
domain.bounds_lat_1d=(1,1)x(1,8)[0,0,0,0,0,0,0,0] {CORNERS}
domain.bounds_lon_1d=(1,1)x(1,8)[0,0,0,0,0,0,0,0] {CORNERS}
domain.bounds_lat_2d=(1,1)x(1,4)x(1,2)[0,0,0,0,0,0,0,0] {PLANES}
domain.bounds_lon_2d=(1,1)x(1,4)x(1,2)[0,0,0,0,0,0,0,0] {PLANES}
domain.bounds_lat_name=other {CORNERS}
domain.bounds_lon_name=other {CORNERS}
domain.data_dim=1 domain.data_ibegin=1
domain.data_i_index=(1,8){EIGHT} domain.data_dim=1
domain.data_j_index=(1,2)[1,1] domain.data_i_index=(1,2)[0,1] domain.data_j_index=(1,2)[0,0] run.count=4
domain.data_ibegin=1
domain.data_jbegin=1
domain.data_ni=2 +run.count=8
domain.data_nj=1 +run.count=8
domain.i_index=(1,8)[3,2,1,0,3,2,1,0] domain.nj=2
domain.j_index=(1,8)[1,1,1,1,0,0,0,0]
domain.ibegin=1 domain.ni=2 run.count=8
domain.jbegin=1 domain.nj=1 run.count=8
domain.ni=2 +run.count=8
domain.nj=1 +run.count=8
domain.ni_glo=5 domain.ni=4
domain.nj_glo=3 domain.nj=2
domain.latvalue_1d=(1,8){EIGHT}
domain.lonvalue_1d=(1,8){EIGHT}
domain.latvalue_2d=(1,4)x(1,2){EIGHT}
domain.lonvalue_2d=(1,4)x(1,2){EIGHT}
domain.mask_1d=(1,8)[false{",true" * 7}]
domain.mask_2d=(1,4)x(1,2)[false{",true" * 7}]
domain.name=other {CENTRES} domain.type=unstructured file.convention=UGRID
domain.ntiles=2 {TILES} domain.ntiles=0 run.pattern=index domain.tile_ibegin=(1,2)[2,0] +run.pattern=halves
domain.nvertex=1 {CENTRES} domain.type=unstructured file.convention=UGRID domain.nvertex=2 \
    domain.bounds_lon_1d=(1,2)x(1,8)[{EIGHT[1:-1]},{EIGHT[1:]} \
    domain.bounds_lat_1d=(1,2)x(1,8)[{EIGHT[1:-1]},{EIGHT[1:]} +domain.bounds_lon_1d=_reset_ \
    +domain.bounds_lat_1d=_reset_
domain.prec=8 {CENTRES}
domain.tile_data_ibegin=(1,2)[-1,0] {TILES}
domain.tile_data_jbegin=(1,2)[-1,0] {TILES}
domain.tile_data_ni=(1,2)[3,3] {TILES} +run.count=24
domain.tile_data_nj=(1,2)[3,3] {TILES} +run.count=24
domain.tile_ibegin=(1,2)[2,0] {TILES}
domain.tile_jbegin=(1,2)[1,0] {TILES}
domain.tile_ni=(1,2)[1,2] {TILES}
domain.tile_nj=(1,2)[1,2] {TILES}
domain.type=rectilinear
{GRID_MASKS}
grid.name=other field.indexed_output=true grid.mask_1d=(1,16)[false{",true" * 15}]
field.add_offset=1
field.axis_ref=other field.grid_ref=_reset_ field.domain_ref=d field.axis_ref=z
field.domain_ref=other field.grid_ref=_reset_ field.domain_ref=d field.axis_ref=z
field.scalar_ref=other field.grid_ref=_reset_ field.domain_ref=d field.axis_ref=z
field.cell_methods_mode=prefix field.cell_methods=x
field.compression_level=1 {LARGE}
field.default_value=1
field.detect_missing_value=true run.pattern=nan
field.enabled=false
field.expr=2*a
field.freq_offset=0ts field.freq_op=2h
field.freq_op=2h
field.grid_path=upside_down
field.indexed_output=true axis.mask=(1,2)[true,false]
field.level=9
field.prec=8
field.read_access=true field.enabled=false
field.scale_factor=2
field.ts_enabled=true file.timeseries=both
field.ts_split_freq=2h {SERIES}
field.valid_max=1e9
field.valid_min=0
variable.ts_target=field {SERIES}
variable.type=double
file.append=true run.twice=true
file.compression_level=1 {LARGE}
file.convention=UGRID
file.cyclic=true file.mode=read file.name=in field.name=T
file.enabled=false
file.format=netcdf4_classic
file.mode=read +file.name=in field.name=T
file.name=@/other
file.output_freq=1h
file.output_level=0
file.record_offset=1
file.split_end_offset=1h {SPLIT}
{SPLIT}
file.split_freq_format=%h {SPLIT}
file.split_last_date=2000-01-01+3h {SPLIT}
file.split_start_offset=1h {SPLIT}
file.time_counter=record
file.time_units=days
file.timeseries=both field.ts_enabled=true
file.ts_prefix=@/other {SERIES}
{RANGES}
reorder_domain.invert_lat=true
reorder_domain.max_lon=100 {GLOBE} reorder_domain.min_lon=-180 reorder_domain.max_lon=180
reorder_domain.min_lon=-100 {GLOBE} reorder_domain.min_lon=-180 reorder_domain.max_lon=180
reorder_domain.shift_lon_fraction=0.5
expand_domain.order=2
{GENERATED}
interpolate_domain.detect_missing_value=true {GLOBE} run.pattern=nan field.operation=instant
interpolate_domain.mode=read
interpolate_domain.order=1 {GLOBE}
interpolate_domain.quantity=true {GLOBE}
interpolate_domain.renormalize=true {GLOBE} domain.mask_1d=(1,8)[false{",true" * 7}]
zoom_axis.index=(1,1)[0]
extract_axis.index=(1,1)[0]
interpolate_axis.coordinate=a
interpolate_axis.order=1 axis.n_glo=3 axis.value=(1,3)[1,2,4] run.count=24
reduce_axis_to_axis.operation=max reduce_axis_to_axis.operation=sum run.shared=whole
reduce_domain_to_axis.direction=jDir reduce_domain_to_axis.direction=iDir \
    reduce_domain_to_axis.operation=sum domain.ni_glo=2 run.count=8
reduce_domain_to_axis.local=true reduce_domain_to_axis.direction=iDir reduce_domain_to_axis.operation=sum \
    run.shared=divided
reduce_domain_to_axis.operation=max reduce_domain_to_axis.direction=iDir reduce_domain_to_axis.operation=sum
extract_domain_to_axis.direction=jDir extract_domain_to_axis.direction=iDir \
    extract_domain_to_axis.position=0 domain.ni_glo=2 run.count=8
extract_domain_to_axis.position=1 extract_domain_to_axis.direction=iDir extract_domain_to_axis.position=0 \
    domain.ni_glo=2 run.count=8
reduce_axis_to_scalar.operation=max reduce_axis_to_scalar.operation=sum
extract_axis_to_scalar.position=1 extract_axis_to_scalar.position=0
reduce_domain_to_scalar.local=true reduce_domain_to_scalar.operation=sum run.shared=divided
reduce_domain_to_scalar.operation=max reduce_domain_to_scalar.operation=sum
reduce_scalar_to_scalar.operation=max reduce_scalar_to_scalar.operation=sum run.shared=whole
"""


def read_table():
    """For each kind the words of its heading, and for each KIND.ATTRIBUTE those of its line."""
    kinds, attributes = {}, {}
    for words in map(str.split, (ROOT / "config/xios/attributes.txt").read_text().splitlines()):
        if words and words[0].startswith("["):
            kind = words[0][1:-1]
            kinds[kind] = words[1:]
        elif words and not words[0].startswith("#"):
            attributes[f"{kind}.{words[0]}"] = words[1:]
    return kinds, attributes


KINDS, ATTRIBUTES = read_table()
LINES = {line.partition("=")[0]: shlex.split(line) for line in CHANGES.splitlines() if line}
INERT = [name for name, words in ATTRIBUTES.items() if "inert" in words]
REFUSED = [name for name, words in ATTRIBUTES.items() if {"refused", "only"} & set(words)]


def both_settings(name):
    """The settings without the change, and with it."""
    simple = {"text": "other", "flag": "true", "integer": "1", "real": "1", "duration": "1h"}
    kind = ATTRIBUTES[name][0]
    change, *rest = LINES.get(name) or [f"{name}={kind.split('|')[-1] if '|' in kind else simple[kind]}"]
    common = BASE.split() + [word for word in rest if not word.startswith("+")]
    changed = [*common, change, *(word[1:] for word in rest if word.startswith("+"))]
    return [
        {"run.kind": name.partition(".")[0]} | dict(word.split("=", 1) for word in words)
        for words in (common, changed)
    ]


def context_of(settings, folder):
    def of(kind):
        spaced = {
            key: re.sub(r"\[.*", lambda found: found[0].replace(",", " "), value)
            for key, value in settings.items()
        }
        return " ".join(
            f'{key.partition(".")[2]}="{value.replace("@", folder)}"'
            for key, value in spaced.items()
            if key.startswith(kind + ".")
        )

    kind = settings["run.kind"]
    parts = {
        "domain": '<domain domain_ref="d"/>',
        "axis": '<axis axis_ref="z"/>',
        "scalar": '<scalar scalar_ref="s"/>',
    }
    whole, target, step = "".join(parts.values()), "", ""
    if "in" in KINDS[kind]:
        parent, tag = KINDS[kind][1], KINDS[kind][3] if "as" in KINDS[kind] else kind
        source = next((each for each in ("domain", "axis") if tag.endswith(each)), "scalar")
        step = f"<{tag} {of(kind)}/>"
        generated = 'type="rectilinear" ni_glo="5" nj_glo="3"><generate_rectilinear_domain/>'
        start = {
            "interpolate_domain": generated,
            "generate_rectilinear_domain": 'ni_glo="4" nj_glo="2">',
        }.get(kind)
        start = (
            start
            or {"domain": 'domain_ref="d">', "axis": 'n_glo="2" value="(1,2)[1.5 3]">', "scalar": ">"}[parent]
        )
        target = "".join((parts | {source: f"<{parent} {start}{step}</{parent}>"}).values())
    own_grid = 'grid_ref="target"' * bool(step)
    copy = f'<file name="{folder}/copy" output_freq="2h"><field field_ref="out" name="copy"/></file>'
    return f"""<calendar {of("calendar")}/>
      <domain_definition><domain id="d" {of("domain")}/>
            <domain id="other" type="rectilinear" ni_glo="4" nj_glo="2" prec="8"
        latvalue_2d="(1,4)x(1,2)[1 2 1 2 1 2 1 2]"/></domain_definition>
      <axis_definition><axis id="z" {of("axis")}/><axis id="other" n_glo="2" unit="other"/></axis_definition>
      <scalar_definition><scalar id="s" {of("scalar")}/><scalar id="other" value="5" unit="other"/>
            </scalar_definition>
      <grid_definition><grid id="g" {of("grid")}>{whole}</grid><grid id="target">{target}</grid>
        <grid id="upside_down">{whole.replace('"z"/>', '"z"><inverse_axis/></axis>')}</grid>
        <grid id="other"><domain domain_ref="other"/><axis axis_ref="z"/></grid></grid_definition>
      <field_definition><field id="a" grid_ref="g"/><field id="other">3 * a</field></field_definition>
      <file_definition><file {of("file")}><field id="out" {own_grid} {of("field")}/>
            <variable id="v" {of("variable")}>1</variable></file>
        {copy * (settings.get("file.mode") == "read")}</file_definition>"""


def commands_of(settings, context):
    divided = "domain d curvilinear 4 2 columns" if settings.get("run.shared") == "divided" else ""
    field = f"field a {'d 2' if divided else '- ' + settings['run.count']} {settings['run.pattern']} 1"
    sends = settings.get("file.mode") != "read"
    run = (
        f"context {context}; {divided or 'forget'}; close; forget; "
        f"{field if sends else 'forget'}; active out; run {{}}; end"
    )
    return "; ".join([run.format("1 6")] * ("run.twice" in settings) + [run.format("1 4")])


def summary(folder):
    """All that a reader could tell of the files."""
    found = []
    for path in sorted(Path(folder).iterdir()):
        with dataset(path) as file:
            found += [
                path.name,
                file.data_model,
                [(name, len(each)) for name, each in file.dimensions.items()],
            ]
            found += [
                (name, len(value) if name in ("timeStamp", "uuid") else repr(value).replace(folder, ""))
                for name, value in vars(file).items()
            ]
            found += [
                (name, each.dimensions, repr(vars(each)), each.filters(), each[...].tobytes())
                for name, each in file.variables.items()
            ]
    return found


def test_each_attribute_changes_the_output_unless_it_is_inert(xios):
    make_input("in.nc", time=2, z=2, y=2, x=4)
    names = [name for name in ATTRIBUTES if name not in REFUSED]
    folders = {}
    for name in names:
        for settings in both_settings(name):
            folders.setdefault(tuple(sorted(settings.items())), f"run{len(folders):03}")
    outputs = {}
    for ranks in (1, 2):
        runs = {
            folder: dict(key)
            for key, folder in folders.items()
            if ("run.shared" in dict(key)) == (ranks == 2)
        }
        for folder in runs:
            Path(folder).mkdir()
        iodef({folder: context_of(settings, folder) for folder, settings in runs.items()})
        script("; ".join(commands_of(settings, folder) for folder, settings in runs.items()))
        xios.launch(ranks, server=False)
        lines = iter(answers())
        outputs |= {
            folder: ([next(lines) for _ in range(1 + ("run.twice" in runs[folder]))][-1][2], summary(folder))
            for folder in runs
        }

    def has_effect(name):
        before, after = (outputs[folders[tuple(sorted(each.items()))]] for each in both_settings(name))
        return before != after

    assert {name for name in names if not has_effect(name)} == set(INERT)


def test_what_is_not_supported_is_refused_by_name(xios):
    cases = {name: (both_settings(name)[1], f"'{name.partition('.')[2]}'") for name in REFUSED}
    base = dict(word.split("=", 1) for word in BASE.split())
    cases |= {kind: (base | {"run.kind": kind}, kind) for kind, words in KINDS.items() if "refused" in words}
    for name, (settings, words) in cases.items():
        iodef({"main": context_of(settings, ".")})
        if name.startswith("context."):
            Path("iodef.xml").write_text(
                Path("iodef.xml").read_text().replace('"main"', '"main" output_dir="other"')
            )
        script(commands_of(settings, "main"))
        for log in (
            xios.launch(1, server=False, succeeds=False),
            xios.lab.command("sluice", "check", "iodef.xml", succeeds=False),
        ):
            assert re.search(
                f"Sluice (does not support|supports).*{words}|{words}.*Sluice does not support", log
            ), log


def test_the_manual_lists_what_has_no_effect_and_what_is_refused():
    manual = (ROOT / "docs/xios.md").read_text()
    for heading, names in (("## What has no effect", INERT), ("## What is refused", REFUSED)):
        section = manual.partition(heading)[2].partition("\n## ")[0]
        assert [name for name in names if f"`{name.partition('.')[2]}`" not in section] == []
