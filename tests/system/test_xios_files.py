"""The XIOS binding's operations over time, and the files that it writes and reads."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import assert_equal, dataset, files, make_input
from xios_lab import CALENDAR, answers, sent, values

POINT = dict(
    grids='<grid id="g"><scalar/></grid>',
    fields='<field_group grid_ref="g" operation="average"><field id="a"/><field id="b"/></field_group>',
)
STEPS = "close; field a - 1 index 1; run 1 {}"


def file_of(name, attributes="", fields='<field field_ref="a"/>'):
    return f'<file name="{name}" {attributes}>{fields}</file>'


def steps_in(path, name="a"):
    return list(values(path, name) / 10000)


def test_sampling_and_expressions_over_windows(xios):
    expected = {
        'operation="accumulate"': [21, 57],
        'operation="accumulate" freq_op="4ts"': [4, 20],
        'operation="accumulate" freq_op="3ts" freq_offset="0ts"': [5, 17],
        'operation="accumulate" freq_offset="2ts"': [33, 69],
        'operation="average" freq_op="2h"': [4, 10],
        'operation="minimum"': [1, 7],
        'operation="instant"': [6, 12],
        'operation="instant" freq_offset="0ts"': [1, 7],
        'operation="maximum" freq_op="3h" expr="@this"': [5, 11],
        'operation="instant" freq_op="6h" freq_offset="0ts" expr="@square / @a / $scale"': [
            91 / 21,
            559 / 57,
        ],
        'expr="a > 40000 ? a : 1 / (a - a)"': [np.inf, 9.5],
    }
    fields = "".join(f'<field field_ref="a" name="v{i}" prec="8" {each}/>' for i, each in enumerate(expected))
    xios.run(
        STEPS.format(14),
        grids=POINT["grids"],
        fields=POINT["fields"] + '<field id="square" operation="average">2 * a * a</field>',
        files=file_of(
            "o", 'output_freq="6h"', fields + '<field field_ref="a" name="first" operation="once"/>'
        ),
        more='<variable_definition><variable id="scale" type="float"> 2. </variable></variable_definition>',
    )
    for i, (attributes, steps) in enumerate(expected.items()):
        np.testing.assert_allclose(steps_in("o.nc", f"v{i}")[:2], steps, err_msg=attributes)
    assert values("o.nc", "first") == 10000
    assert_equal(values("o.nc", "time_centered_bounds")[:2], [[0, 21600], [21600, 43200]])
    with dataset("o.nc") as file:
        assert (file["v4"].cell_methods, file["v6"].cell_methods) == (
            "time: mean (interval: 2 h)",
            "time: point",
        )


def test_an_instant_takes_the_windows_of_its_expression_from_its_file(xios):
    xios.run(
        "domain d rectilinear 2 2 -; close; field a d 1 index 1; run 1 4",
        fields='<field id="a" domain_ref="d" operation="average"/>',
        files=file_of("o", 'output_freq="2h"', '<field field_ref="a" operation="instant">@a</field>'),
    )
    assert_equal(values("o.nc"), [sent(1.5, 2, 2), sent(3.5, 2, 2)])


def test_a_run_without_steps_says_why_it_has_no_file(xios):
    log = xios.run(
        "domain d rectilinear 2 2 -; close; field a d 1 index 1; run 0 0",
        # NEMO gives this date to the context that reads its restart.
        calendar='<calendar type="NoLeap" start_date="0000-00-00 00:00:00" timestep="1h"/>',
        fields='<field id="a" domain_ref="d"/>',
        files=file_of("o", "", '<field field_ref="a"/>'),
    )
    assert "has not called xios_update_calendar" in log


def test_a_field_is_active_only_when_something_wants_it(xios):
    xios.run(
        "active a; close; active b; run 1 1; active a; run 2 2; active a",
        files=file_of("o", 'output_freq="2h"', '<field field_ref="a" operation="instant"/>'),
        **POINT,
    )
    assert [" ".join(line) for line in answers()] == ["a 0 F F", "b 0 F F", "a 1 T F", "a 2 T T"]
    assert "o.nc" not in files()


def test_fields_that_come_rarely_late_or_never_keep_their_times(xios):
    """XIOS writes zeros or uninitialised memory for some of these records."""
    both = '<field field_ref="a"/><field field_ref="b"/>'
    log = xios.run(
        "close; field a - 1 index 3; run 5 12",
        files=file_of("o", "", both) + file_of("slow", 'output_freq="6h"'),
        **POINT,
    )
    assert steps_in("o.nc") == [6, 9, 12] and steps_in("slow.nc") == [6, 10.5]
    assert list(values("o.nc", "time_centered_bounds")[:, 1] / 3600) == [6, 9, 12]
    assert np.isnan(values("o.nc", "b")).all() and "only missing values for 'b'" in log


def test_missing_values_and_packing(xios):
    xios.run(
        "domain d rectilinear 2 2 -; close; field a d 1 marked 1; field b d 1 marked 1; run 1 2",
        fields=(
            '<field_group domain_ref="d" default_value="-99" operation="average">'
            '<field id="a" detect_missing_value="true"/><field id="b"/></field_group>'
        ),
        files=file_of(
            "o",
            'output_freq="2h"',
            '<field field_ref="a"/><field field_ref="b"/>'
            '<field field_ref="a" name="packed" operation="instant" prec="2" '
            'scale_factor="0.5" add_offset="20000" default_value="1e20"/>'
            '<field field_ref="a" name="rounded" operation="instant" prec="2" '
            'scale_factor="2" add_offset="20002"/>',
        ),
    )
    assert_equal(values("o.nc").ravel(), [15000, 15001, 10002, 20003])
    assert_equal(values("o.nc", "b").ravel(), [15000, 15001, 4951.5, 9952])
    assert_equal(values("o.nc", "packed").ravel(), [20000, 20001, np.nan, 20003])
    assert_equal(values("o.nc", "rounded").ravel(), [20000, 20000, np.nan, 20004])
    with dataset("o.nc") as file:
        assert (file.data_model, file["packed"].dtype) == ("NETCDF4", "i2")


@pytest.mark.parametrize("server", [False, True])
def test_instants_of_floats_and_doubles_get_the_files_type_and_fill(xios, server):
    """With a server they go straight into the frame, and attached they are kept until it is complete."""
    styles = {"plain": "-", "halo": "halo", "mask": "mask+halo"}
    forms = {
        "float": "",
        "double": 'prec="8"',
        "detected": 'detect_missing_value="true"',
        "packed": 'scale_factor="2" add_offset="1"',
    }
    fields = {f"{domain}_{kind}": (domain, kind) for domain in styles for kind in ("single", "index")}
    outputs = "".join(
        f'<field field_ref="{name}" name="{name}_{form}" {attributes}/>'
        for name in fields
        for form, attributes in forms.items()
    )
    xios.run(
        "".join(f"domain {name} curvilinear 50 45 {style};" for name, style in styles.items())
        + "".join(f"field {name} {domain} 1 {kind} 1;" for name, (domain, kind) in fields.items())
        + "close; run 1 2; forget; field plain_index plain 1 index 1; field halo_index - 1 index 1; run 3 3",
        server=server,
        succeeds=False,
        domains="".join(f'<domain id="{name}"/>' for name in styles),
        fields="".join(f'<field id="{name}" domain_ref="{domain}"/>' for name, (domain, _) in fields.items()),
        files=file_of("o", "", outputs),
    )
    # The bad array of the third step has ended the run, and its record has been left out.
    whole = np.array([sent(step, 45, 50) for step in (1, 2)])
    for name, (domain, _) in fields.items():
        for form in forms:
            expected = np.where((domain == "mask") & (whole % 5 == 1), np.nan, whole)
            assert_equal(values("o.nc", f"{name}_{form}"), expected)


def test_a_fields_compression_overrides_its_files(xios):
    xios.run(
        "domain d rectilinear 40 30 -; close; field a d 1 index 1; run 1 1",
        fields='<field id="a" domain_ref="d"/>',
        files=file_of(
            "o",
            'compression_level="2"',
            '<field field_ref="a"/><field field_ref="a" name="b" compression_level="0"/>',
        ),
    )
    assert_equal(values("o.nc"), [sent(1, 30, 40)])
    with dataset("o.nc") as file:
        assert [file[name].filters()["complevel"] for name in "ab"] == [2, 0]


def test_names_of_split_files_and_time_series(xios):
    series = (
        '<field field_ref="a" ts_enabled="true" ts_split_freq="1y"/>'
        '<field field_ref="a" name="c"/><variable name="v" type="int" '
        'ts_target="field">7</variable>'
    )
    xios.run(
        STEPS.format(4),
        calendar='<calendar type="NoLeap" start_date="2000-12-30" timestep="1d"/>',
        files=file_of(
            "days",
            'split_freq="3d"',
            '<field field_ref="a"/><field field_ref="a" name="first" operation="once"/>',
        )
        + file_of("x_%end_date%", 'split_freq="1mo" split_freq_format="%y.%mo.%d" split_end_offset="-1d"')
        + file_of("series", 'timeseries="exclusive" name_suffix="_s"', series),
        **POINT,
    )
    assert [name for name in files() if name.endswith(".nc")] == [
        "days_20001230-20010101.nc",
        "days_20010102-20010104.nc",
        "series_s.nc",
        "series_s_a_s_2000-2001.nc",
        "x_2001.01.29.nc",
    ]
    assert (
        steps_in("days_20010102-20010104.nc") == [4] and values("days_20010102-20010104.nc", "first") == 10000
    )
    with dataset("series_s_a_s_2000-2001.nc") as file, dataset("series_s.nc") as rest:
        assert (file["a"].v, rest.v, "a" in rest.variables) == (7, 7, False)


@pytest.mark.parametrize("form", ["netcdf4", "netcdf4_classic"])
def test_a_later_run_appends_and_continues_its_split(xios, form):
    common = f'append="true" format="{form}"'
    parts = dict(
        files=file_of("o", common) + file_of("s", common + ' split_freq="4h"') + file_of("new"), **POINT
    )
    xios.run(STEPS.format(3), **parts)
    xios.run(
        STEPS.format(3), calendar=CALENDAR.replace('date="2000-01-01"', 'date="2000-01-01 + 2h"'), **parts
    )
    assert steps_in("o.nc") == [1, 2, 1, 2, 3] and steps_in("new.nc") == [1, 2, 3]
    assert list(values("o.nc", "time_counter") / 1800) == [1, 3, 5, 7, 9]
    assert steps_in("s_2000010100-2000010103.nc") == [1, 2, 1, 2] and steps_in(
        "s_2000010104-2000010107.nc"
    ) == [3]


@pytest.mark.parametrize(
    ("calendar", "name", "ends"),
    [
        (
            'type="Gregorian" start_date="1500-02-01" time_origin="1500-02-01" timestep="1d"',
            "proleptic_gregorian",
            [28, 59],
        ),
        (
            'type="Gregorian" start_date="2000-01-31" time_origin="2000-01-31" timestep="1d"',
            "gregorian",
            [29, 60],
        ),
        (
            (
                'type="user_defined" day_length="7200" month_lengths="(1,2)[20 3]" '
                'leap_year_month="2" leap_year_drift="0.5" timestep="2h"'
            ),
            "user_defined",
            [20, 23, 43, 47],
        ),
    ],
)
def test_months_follow_the_calendar(xios, calendar, name, ends):
    xios.run(
        STEPS.format(60),
        calendar=f"<calendar {calendar}/>",
        files=file_of(
            "o", 'output_freq="1mo" time_units="days"', '<field field_ref="a" operation="instant"/>'
        ),
        **POINT,
    )
    assert steps_in("o.nc") == list(values("o.nc", "time_instant")) == ends
    with dataset("o.nc") as file:
        assert file["time_counter"].calendar == name


def test_inheritance(xios):
    Path("more.xml").write_text(
        'junk <?xml version="1.0"?><field_group unit="included"><!-- a -- b -->'
        '<field ID="i" field_ref="a" name="i" name="x"/></field_group>'
    )
    xios.run(
        "solve; rename late renamed; " + STEPS.format(1),
        grids=POINT["grids"],
        fields="""<field_group grid_ref="g" unit="outer" long_name="outer">
            <field id="a" name="named" standard_name="s"/>
            <field_group id="pair" unit="inner"><field id="p" field_ref="a"/>
            <field id="deep" field_ref="a" level="6"/></field_group>
          </field_group><field_group SRC="./more.xml" unit="including"/>""",
        files=file_of(
            "o",
            "",
            '<field field_ref="a" long_name="_reset_"/><field field_ref="i"/>'
            '<field id="late" field_ref="a"/><field field_ref="a" name="off" enabled=".FALSE."/>'
            '<field_group group_ref="pair" standard_name="by group"/>',
        ),
    )
    with dataset("o.nc") as file:
        found = {
            name: [getattr(each, key, None) for key in ("units", "long_name", "standard_name")]
            for name, each in file.variables.items()
            if "time" not in name
        }
    # After xios_solve_inheritance, the file's fields no longer take the name of what they refer to.
    assert found == {
        "a": ["outer", None, "s"],
        "i": ["included", "outer", "s"],
        "renamed": ["outer", "outer", "s"],
        "named": ["inner", "outer", "by group"],
    }


def test_reading_fills_the_cells_and_spares_halos_and_masks(xios):
    data = make_input("in.nc", time=3, y=2, x=3)
    with netCDF4.Dataset("in.nc", "a") as file:
        file.createVariable("fixed", "i2", ("y", "x"), fill_value=4)[...] = data[0]
        file["fixed"].scale_factor = 0.5
        file.createVariable("marked", "f4", ("y", "x"))[...] = np.where(data[0] == 3, 1e20, data[0])
    read = '<file name="in" mode="read" {}><field id="{}" name="{}" domain_ref="d" {}/></file>'.format
    xios.run(
        (
            "domain d curvilinear 3 2 halo+mask; close; receive cyclic d 1; run 1 1; "
            "receive late d 1; run 4 4; receive cyclic d 1; receive fixed d 1"
        ),
        files=read('cyclic="true"', "cyclic", "T", "")
        + read('record_offset="2" output_freq="2h"', "late", "T", 'freq_offset="1ts"')
        + read("", "fixed", "fixed", 'default_value="-1"')
        + read("", "marked", "marked", 'default_value="1e20" detect_missing_value="true"')
        + file_of("o", "", '<field field_ref="marked" operation="once" default_value="-1"/>'),
    )
    assert_equal(values("o.nc", "marked"), [[0, np.nan, 2], [np.nan, 4, 5]])
    rows = [[[float(word) for word in line[7:12]] for line in answers(rank)] for rank in (0, 1)]
    assert rows[0] == [[-7, first, -7, first + step, -7] for first, step in ((0, 2), (12, 2), (6, 2), (0, 1))]
    assert rows[1] == [[-7, 3, 4, 5, -7], [-7, 15, 16, 17, -7], [-7, 9, 10, 11, -7], [-7, 1.5, -1, 2.5, -7]]


def test_a_file_gives_sizes_and_coordinates_and_feeds_another(xios):
    xios.run(
        "domain d curvilinear 3 4 bounds; axis z 2 -; close; field a d 2 index 1; run 1 3",
        axes='<axis id="z"/>',
        files=file_of("first", "", '<field id="a" domain_ref="d" axis_ref="z" operation="instant"/>'),
    )
    xios.run(
        "close; local d; run 1 1; receive doubled d 2; run 2 4",
        ranks=3,
        server=False,
        domains='<domain id="d"><generate_rectilinear_domain/></domain>',
        axes='<axis id="z"/>',
        fields='<field id="doubled" read_access="true">2 * a</field>',
        files=file_of(
            "first", 'mode="read"', '<field id="a" domain_ref="d" axis_ref="z" operation="instant"/>'
        )
        + file_of("second"),
    )
    assert_equal(values("second.nc"), values("first.nc")[1:])
    for name in ("z", "nav_lat", "bounds_nav_lon"):
        assert_equal(values("second.nc", name), values("first.nc", name))
    assert answers(1)[0] == ["d", "3", "4", "0", "2", "3", "2"] and answers(2)[0][-1] == "0"
    assert_equal([float(word) for word in answers(1)[1][2:]], 2 * sent(2, 4, 3, levels=2)[:, 2:].ravel())
