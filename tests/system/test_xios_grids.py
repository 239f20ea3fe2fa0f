"""The XIOS binding's domains, axes and transformations."""

import numpy as np
import pytest
from harness import assert_equal, dataset
from xios_lab import answers, sent, values

LEVELS = '<axis id="z" n_glo="3" value="(0,2)[10 20 40]"/>'
VOLUME = '<grid id="g"><domain domain_ref="d"/><axis axis_ref="z"/></grid>'
NAN = np.nan


def one_file(*fields, attributes=""):
    return f'<file id="o" {attributes}>{"".join(f"<field {field}/>" for field in fields)}</file>'


def test_every_decomposition_gives_the_same_array(xios):
    styles = {
        "rows": "rectilinear 4 6 -",
        "columns": "rectilinear 4 6 columns+halo+planes",
        "overlap": "curvilinear 4 6 overlap+halo+bounds+area",
        "tiles": "curvilinear 4 6 tiles+halo",
        "masked": "curvilinear 4 6 mask+tiles",
        "land": "rectilinear 4 6 land",
        "hole": "curvilinear 4 6 hole",
        "scattered": "unstructured 4 6 scattered+bounds",
        "gaussian": "gaussian 4 6 mask",
    }
    xios.run(
        "".join(f"domain {name} {style}; field {name} {name} 3 index 1;" for name, style in styles.items())
        + "close; run 1 2",
        ranks=3,
        domains="".join(f'<domain id="{name}"/>' for name in styles),
        axes=LEVELS,
        files=one_file(
            *(f'id="{name}" domain_ref="{name}" axis_ref="z" operation="average"' for name in styles),
            attributes='output_freq="2h"',
        ),
    )
    cells = np.arange(24)
    missing = {
        "masked": cells % 5 == 1,
        "gaussian": cells % 5 == 1,
        "land": cells % 3 == 0,
        "hole": cells >= 20,
    }
    for name in styles:
        assert_equal(
            values("o.nc", name).reshape(3, 24),
            np.where(missing.get(name, False), NAN, sent(1.5, 24, levels=3)),
        )
    with dataset("o.nc") as file:
        assert file["rows"].dimensions == ("time_counter", "z", "lat_rows", "lon_rows")
        assert file["overlap"].coordinates == "time_centered nav_lat_overlap nav_lon_overlap"
        assert file["overlap"].cell_measures == "area: area_overlap"
        assert file["bounds_lon_scattered"].dimensions == ("cell_scattered", "nvertex_scattered")
        assert "_FillValue" in file["hole"].ncattrs() and "_FillValue" not in file["rows"].ncattrs()
    assert_equal(values("o.nc", "lon_columns"), [45, 135, 225, 315])
    assert_equal(values("o.nc", "area_overlap").ravel(), cells + 1)
    assert_equal(values("o.nc", "bounds_lon_scattered")[5], [90, 180, 180, 90])
    assert_equal(values("o.nc", "nav_lat_hole")[:, 0], [-75, -45, -15, 15, 45, NAN])


@pytest.mark.parametrize(("kind", "count"), [("rectilinear", 2), ("curvilinear", 4)])
def test_two_domains_of_one_name_must_have_the_same_coordinates(xios, kind, count):
    values = f"(0,{count - 1})[{' '.join(map(str, range(count)))}]"
    message = xios.error(
        f"domain d {kind} 2 2 -; domain e {kind} 2 2 bare; close",
        ranks=1,
        domains=f'<domain id="d"/><domain id="e" name="d" lonvalue_1d="{values}" latvalue_1d="{values}"/>',
        fields='<field id="a" domain_ref="d"/><field id="b" domain_ref="e"/>',
        files='<file name="out"><field field_ref="a"/><field field_ref="b"/></file>',
    )
    assert "another domain called 'd', with other coordinates" in message


def test_a_field_may_come_whole_in_one_step_and_in_tiles_in_another(xios):
    zooms = '<zoom_domain ibegin="1" ni="3"/></domain><axis axis_ref="z"><zoom_axis begin="1"/></axis>'
    xios.run(
        "domain d curvilinear 4 6 tiles+halo; close; field a d 3 odd_tiles 1; run 1 3",
        axes=LEVELS,
        grids=f'{VOLUME}<grid id="zoom"><domain domain_ref="d">{zooms}</grid>',
        fields='<field id="a" grid_ref="g"/>',
        files=one_file('field_ref="a" grid_ref="zoom"'),
    )
    assert_equal(values("o.nc"), [sent(step, 6, 4, levels=3)[1:, :, 1:] for step in (1, 2, 3)])


def test_an_axis_may_come_first_or_be_divided_and_floats_may_be_sent(xios):
    xios.run(
        (
            "domain d unstructured 5 1 scattered; axis part 5 divided+mask; close; "
            "field a d 3 columns 1; field b part 1 single 1; run 1 1"
        ),
        axes=LEVELS + '<axis id="part"/>',
        grids='<grid id="g"><axis axis_ref="z"/><domain domain_ref="d"/></grid>',
        files=one_file(
            'id="a" grid_ref="g" operation="instant"', 'id="b" axis_ref="part" operation="instant"'
        ),
    )
    assert_equal(values("o.nc")[0], sent(1, 5, levels=3).T)
    assert_equal(values("o.nc", "b")[0], [10000, NAN, 10002, 10003, 10004])
    assert_equal(values("o.nc", "part"), [10, 20, 30, 40, 50])


def test_indexed_output_gathers_the_points_that_are_not_masked(xios):
    """XIOS lists the points in no useful order, and does not gather every masked grid."""
    xios.run(
        (
            "domain d curvilinear 3 2 land; domain e curvilinear 3 2 -; mask h e 3; close; "
            "field a d 3 index 1; field b e 3 index 1; run 1 1"
        ),
        domains='<domain id="d"/><domain id="e"/>',
        axes=LEVELS,
        grids=VOLUME + '<grid id="h"><domain domain_ref="e"/><axis axis_ref="z"/></grid>',
        fields='<field id="a" grid_ref="g"/><field id="b" grid_ref="h"/>',
        files=one_file('field_ref="a" indexed_output="true"', 'field_ref="b" indexed_output="true"'),
    )
    assert_equal(values("o.nc", "d_points"), [1, 2, 4, 5])
    assert_equal(values("o.nc")[0], sent(1, 6, levels=3)[:, [1, 2, 4, 5]])
    points = [point for point in range(18) if point % 6 >= point // 6]
    assert_equal(values("o.nc", "h_points"), points)
    assert_equal(values("o.nc", "b")[0], sent(1, 6, levels=3).ravel()[points])
    with dataset("o.nc") as file:
        assert (file["d_points"].compress, file["h_points"].compress) == ("y_d x_d", "z y_e x_e")


def to_domain(transformation):
    return f'<domain domain_ref="d">{transformation}</domain><axis axis_ref="z"/>'


def to_axis(transformation):
    return f'<domain domain_ref="d"/><axis axis_ref="z">{transformation}</axis>'


def from_domain(element):
    return f'{element}<axis axis_ref="z"/>'


@pytest.mark.parametrize(("ranks", "style"), [(1, "mask"), (3, "mask+halo+overlap")])
def test_selections_and_reductions(xios, ranks, style):
    field = np.where(np.arange(24).reshape(6, 4) % 5 == 1, NAN, sent(1, 6, 4, levels=3))
    wrapped = np.pad(field, [(0, 0), (0, 0), (1, 1)], "wrap")
    targets = {
        "zoom": (to_domain('<zoom_domain ibegin="1" ni="2" jbegin="3" nj="2"/>'), field[:, 3:5, 1:3]),
        "extract": (to_domain('<extract_domain ibegin="3" ni="1" jbegin="0" nj="1"/>'), field[:, :1, 3:]),
        "reorder": (
            to_domain('<reorder_domain invert_lat="true" shift_lon_fraction="0.25"/>'),
            np.roll(field[:, ::-1], 1, 2),
        ),
        "expand": (
            to_domain('<expand_domain i_periodic="true"/>'),
            np.pad(wrapped, [(0, 0), (1, 1), (0, 0)], constant_values=NAN),
        ),
        "levels": (to_axis('<zoom_axis begin="1" n="2"/>'), field[1:]),
        "inverse": (to_axis("<inverse_axis/>"), field[::-1]),
        "top": ('<domain domain_ref="d"/><scalar><extract_axis position="0"/></scalar>', field[0]),
        "column": ('<domain domain_ref="d"/><scalar><reduce_axis operation="sum"/></scalar>', field.sum(0)),
        "row": (
            from_domain('<axis n_glo="4"><extract_domain direction="iDir" position="4"/></axis>'),
            field[:, 4],
        ),
        "mean": (
            from_domain('<scalar><reduce_domain operation="average"/></scalar>'),
            np.nanmean(field, (1, 2)),
        ),
        "zonal": (
            from_domain('<axis n_glo="6"><reduce_domain operation="min" direction="iDir"/></axis>'),
            np.nanmin(field, 2),
        ),
        "staged": (
            from_domain(
                '<scalar><reduce_domain operation="max" local="true"/>'
                '<reduce_scalar operation="max"/></scalar>'
            ),
            np.nanmax(field, (1, 2)),
        ),
        "staged_axis": (
            from_domain(
                '<axis n_glo="4"><reduce_domain operation="max" direction="jDir" '
                'local="true"/><reduce_axis operation="max"/></axis>'
            ),
            np.nanmax(field, 1),
        ),
    }
    xios.run(
        f"domain d rectilinear 4 6 {style}; close; field a d 3 index 1; run 1 1",
        ranks=ranks,
        axes=LEVELS,
        grids=VOLUME
        + "".join(f'<grid id="{name}">{grid}</grid>' for name, (grid, _) in targets.items())
        + f'<grid id="copies">{to_axis("<duplicate_scalar/>")}</grid>',
        fields='<field id="a" grid_ref="g" prec="8"/>',
        files="".join(
            f'<file id="{name}"><field field_ref="a" grid_ref="{name}"/></file>' for name in targets
        )
        + one_file('field_ref="a" grid_ref="copies" grid_path="top"'),
    )
    for name, (_, expected) in targets.items():
        np.testing.assert_allclose(values(f"{name}.nc")[0], expected, rtol=1e-14, err_msg=name)
    assert_equal(values("o.nc")[0], [field[0]] * 3)
    assert_equal(values("reorder.nc", "lon"), [315, 45, 135, 225])
    assert_equal(values("levels.nc", "z"), [20, 40])


def test_a_nan_of_the_models_own_is_not_hidden(xios):
    total = '<grid id="total"><scalar><reduce_domain operation="sum"/></scalar></grid>'
    xios.run(
        "domain d rectilinear 3 2 mask; close; field a d 1 nan 1; run 1 1",
        grids='<grid id="g"><domain domain_ref="d"/></grid>' + total,
        fields='<field id="a" grid_ref="g" default_value="-5"/>',
        files=one_file(
            'field_ref="a"',
            'field_ref="a" name="spoilt" grid_ref="total"',
            'field_ref="a" name="total" grid_ref="total" detect_missing_value="true"',
        ),
    )
    with dataset("o.nc") as file:
        assert_equal(file["a"][0].ravel(), [10000, -5, 10002, NAN, 10004, 10005])
    assert np.isnan(values("o.nc", "spoilt")[0]) and values("o.nc", "total")[0] == 40011


def test_axis_interpolation_takes_the_levels_that_xios_takes(xios):
    targets = [0.5, 1.4, 2.4, 3.4, 4, 4.6, 5.6, 6.6, 7.5]
    used = {
        1: "01 01 12 23 3 34 45 56 56",
        2: "012 012 012 123 3 345 456 56 456",
        3: "0123 0123 0123 1234 3 2345 3456 56 3456",
        4: "01234 01234 01234 01234 3 23456 3456 56 23456",
    }
    value = f'n_glo="9" value="(1,9)[{" ".join(map(str, targets))}]"'
    xios.run(
        "close; field a - 7 unit 1; run 1 7",
        axes='<axis id="z" n_glo="7" value="(1,7)[1 2 3 4 5 6 7]"/>'
        + "".join(
            f'<axis id="p{order}" {value}><interpolate_axis order="{order}"/></axis>' for order in used
        ),
        fields='<field id="a" axis_ref="z" prec="8"/>',
        files=one_file(*(f'field_ref="a" name="a{order}" axis_ref="p{order}"' for order in used)),
    )
    for order, levels in used.items():
        weights = values("o.nc", f"a{order}").T
        assert ["".join(map(str, np.flatnonzero(row))) for row in weights] == levels.split()
        np.testing.assert_allclose(weights @ np.arange(1, 8), targets)


def test_axis_interpolation_follows_a_coordinate_field(xios):
    xios.run(
        "domain d rectilinear 2 2 -; close; field a d 3 index 1; run 1 2",
        axes=LEVELS
        + (
            '<axis id="p" n_glo="2" value="(0,1)[10050 20150]">'
            '<interpolate_axis coordinate="a" order="1"/></axis>'
        ),
        fields='<field id="a" domain_ref="d" axis_ref="z"/><field id="twice" field_ref="a">2 * a</field>',
        files=one_file('field_ref="twice" axis_ref="p"'),
    )
    assert_equal(values("o.nc", "twice"), np.broadcast_to([[[20100]], [[40300]]], (2, 2, 2, 2)))


def test_domain_interpolation_is_conservative_and_the_second_order_is_closer(xios):
    options = {
        "first": 'order="1"',
        "second": "",
        "quantity": 'order="1" quantity="true"',
        "mean": 'order="1" renormalize="true"',
    }
    domains = '<domain id="d"/><domain id="u"/><domain id="m"/>' + "".join(
        (
            f'<domain id="{name}" type="rectilinear" ni_glo="28" nj_glo="15">'
            f"<generate_rectilinear_domain/><interpolate_domain {option}/></domain>"
        )
        for name, option in options.items()
    )
    uses = {
        "first": "a first",
        "second": "a second",
        "cells": "b second",
        "quantity": "a quantity",
        "part": "c first",
        "mean": "c mean",
    }
    results = []
    for ranks in (1, 3):
        xios.run(
            "domain d rectilinear 24 12 -; domain u unstructured 24 12 bounds+scattered; "
            "domain m rectilinear 24 12 mask; close;"
            "field a d 1 smooth 1; field b u 1 smooth 1; field c m 1 unit 1; run 1 1",
            ranks=ranks,
            domains=domains,
            fields=(
                '<field_group prec="8"><field id="a" domain_ref="d"/><field id="b" domain_ref="u"/>'
                '<field id="c" domain_ref="m"/></field_group>'
            ),
            files=one_file(
                'field_ref="a"',
                *(
                    f'name="{name}_" field_ref="{use[0]}" domain_ref="{use[2:]}"'
                    for name, use in uses.items()
                ),
            ),
        )
        results.append({name: values("o.nc", name + "_")[0] for name in uses})
    np.testing.assert_equal(*results)

    def integral(field):
        return np.diff(np.sin(np.linspace(-np.pi / 2, np.pi / 2, len(field) + 1))) @ field.mean(1)

    found, source = results[0], values("o.nc")[0]
    latitudes, longitudes = (np.radians(values("o.nc", name)) for name in ("lat_first", "lon_first"))
    errors = {
        name: np.abs(field - 2 - np.outer(np.cos(latitudes), np.cos(longitudes)))[2:-2].max()
        for name, field in found.items()
        if name in ("first", "second", "cells")
    }
    assert max(errors["second"], errors["cells"]) < errors["first"] / 4
    np.testing.assert_allclose(
        [integral(found["first"]), integral(found["second"])], integral(source), rtol=1e-13
    )
    np.testing.assert_allclose(found["quantity"].sum(), source.sum(), rtol=1e-13)
    np.testing.assert_allclose(found["mean"][~np.isnan(found["mean"])], 1, rtol=1e-13)
    np.testing.assert_allclose(
        integral(np.nan_to_num(found["part"])),
        integral(1.0 * (np.arange(288).reshape(12, 24) % 5 != 1)),
        rtol=1e-13,
    )


def test_a_row_on_a_pole_has_one_value(xios):
    generated = '<generate_rectilinear_domain lat_start="90" lat_end="-90"/><interpolate_domain order="1"/>'
    xios.run(
        "domain d rectilinear 12 6 -; close; field a d 1 smooth 1; run 1 1; local t",
        domains=f'<domain id="d"/><domain id="t" ni_glo="6" nj_glo="5">{generated}</domain>',
        fields='<field id="a" domain_ref="d"/>',
        files=one_file('field_ref="a" domain_ref="t"'),
    )
    assert_equal(values("o.nc")[0, [0, 4]], np.full((2, 6), 2))
    assert_equal(values("o.nc", "lat"), [90, 45, 0, -45, -90])
    assert [answers(rank)[0] for rank in (0, 1)] == [
        ["t", "6", "5", "0", "0", "6", "3"],
        ["t", "6", "5", "0", "3", "6", "2"],
    ]


def test_ugrid_derives_the_connectivity(xios):
    xios.run(
        "domain n unstructured 9 1 nodes+scattered; domain e unstructured 12 1 edges; "
        "domain f unstructured 4 1 faces; close;"
        "field n n 1 index 1; field e e 1 index 1; field f f 1 index 1; run 1 1",
        domains="".join(f'<domain id="{name}" name="M"/>' for name in "nef"),
        fields="".join(f'<field id="{name}" domain_ref="{name}"/>' for name in "nef"),
        files=one_file(*(f'field_ref="{name}"' for name in "nef"), attributes='convention="UGRID"')
        + '<file id="faces" convention="UGRID"><field field_ref="f"/></file>',
    )
    assert_equal(values("o.nc", "M_face_nodes"), [[0, 1, 4, 3], [1, 2, 5, 4], [3, 4, 7, 6], [4, 5, 8, 7]])
    assert_equal(values("o.nc", "M_face_edges"), [[0, 7, 2, 6], [1, 8, 3, 7], [2, 10, 4, 9], [3, 11, 5, 10]])
    assert_equal(values("o.nc", "M_edge_face_links")[:3], [[0, NAN], [1, NAN], [0, 2]])
    assert_equal(values("o.nc", "e")[0], sent(1, 12))
    for path in ("o.nc", "faces.nc"):
        assert_equal(values(path, "M_face_links")[:2], [[NAN, 1, 2, NAN], [NAN, NAN, 3, 0]])
        with dataset(path) as file:
            assert (file["f"].mesh, file["f"].location, file["M"].face_node_connectivity) == (
                "M",
                "face",
                "M_face_nodes",
            )
            assert_equal(file["M_node_x"][:][file["M_edge_nodes"][:]].mean(1), file["M_edge_x"][:])
    assert_equal(values("faces.nc", "M_node_x"), [10, 20, 20, 10, 30, 30, 20, 10, 30])
