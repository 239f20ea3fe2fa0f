"""sluice_get: series of files, interpolation in time, calendars and regridding."""

import netCDF4
import numpy as np
import xarray
from array_model import DAY, HOUR, Field, Job, assert_close, axes, global_axes, launch, refusals, values
from grids import cell_areas, curvilinear, rotated_grid, smooth, write_map
from harness import CLIMATE, assert_equal

GRID = global_axes(4, 6)
PATTERN = np.arange(24).reshape(4, 6) / 32
MID_MONTHS = np.cumsum(lengths := [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) - np.divide(lengths, 2)


def write_input(path, days, records=None, since="2000-01-01", calendar="noleap", grid=GRID, units="days"):
    """By default each record is its day plus a pattern."""
    records = np.add.outer(days, PATTERN) if records is None else records
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("time", None)
        for name, each in grid.items():
            for dimension, length in each.shape.items():
                if dimension not in file.dimensions:
                    file.createDimension(dimension, length)
            file.createVariable(name, "f8", each.dims.split()).setncatts(each.attributes)
            file[name][:] = each.values
        file.createVariable("time", "f8", "time").setncatts(
            {"units": f"{units} since {since}", "calendar": calendar}
        )
        file["time"][:] = days
        dims = ("lat", "lon") if "lat" in grid else ("y", "x")
        file.createVariable("tos", "f8", ("time", *dims), fill_value=-9)[:] = np.ma.masked_invalid(records)
        file["tos"].coordinates = " ".join(grid)


def reading(rule, days, **changes):
    fields = {**GRID, "sst": Field("time lat lon", [PATTERN])}
    job = Job(
        f"inputs: {{sst: {{variable: tos, {rule}}}}}", fields, DAY * np.array(days, float), gets={"sst": "f8"}
    )
    return job.but(**changes)


def days_of(outcome):
    """The days that the values stand for."""
    days = np.array(outcome.got["sst"]) - PATTERN
    assert np.ptp(days, (1, 2)).max() < 1e-4
    return days[:, 0, 0]


def test_a_series_of_files_is_interpolated_on_any_layout(lab):
    for year in range(3):
        write_input(
            f"sst_{2000 + year}.nc",
            MID_MONTHS,
            np.add.outer(365 * year + MID_MONTHS, PATTERN),
            f"{2000 + year}-01-01",
        )
    write_input("sst_clim.nc", [0])
    days = [15.5, 20, 349.5, 360, 370, 380.5, 1000]
    job = reading("path: 'sst_{start:%Y}.nc'", days)
    job.yaml += "\nstreams: {out: {context: blocks, fields: sst}}"
    jobs = [job.but(name=layout, layout=layout) for layout in ("blocks", "halo", "list")]
    jobs.append(job.but(name="single", gets={"sst": "f4"}))
    floats = {**GRID, "sst": Field("time lat lon", [PATTERN], "f4")}
    jobs.append(job.but(name="mixed", fields=floats, gets={"sst": ["f4", "f8"] * 4}))
    jobs.append(job.but(name="whole", fields={**job.fields, "other": Field("z", [1, 2])}, divided="z"))
    for outcome in launch(lab, jobs, 3, servers=2):
        assert_close(days_of(outcome), days, 1e-7)
    # The first time only says where the run starts.
    assert_close(values("blocks_out.nc", "sst"), np.add.outer(days[1:], PATTERN))


def test_the_rules_between_and_beyond_the_records(lab):
    write_input("sst.nc", [10, 20, 30])
    write_input("climatology.nc", MID_MONTHS, since="0001-01-01")
    write_input("padded.nc", [-15.5, *MID_MONTHS, 380.5])
    write_input("years.nc", [182.5, 547.5, 912.5])
    write_input("hours.nc", np.arange(100) / 24, since="1850-01-01 00:00:00 0:00")
    wrapped = np.interp([0, 10, 360, 375], [-15.5, 15.5, 349.5, 380.5], [349.5, 15.5, 349.5, 15.5])
    cases = [
        (reading("path: sst.nc, interpolate: previous", [10, 19.9, 20, 30]), [10, 10, 20, 30]),
        (reading("path: sst.nc, interpolate: nearest", [14, 15, 16]), [10, 10, 20]),
        (reading("path: sst.nc, outside: hold", [0, 25, 99]), [10, 25, 30]),
        (reading("path: climatology.nc, outside: cycle", [0, 10, 360, 375, 465]), [*wrapped, 100]),
        (reading("path: padded.nc, outside: cycle", [5, 100, 465]), [5, 100, 100]),
        (reading("path: years.nc, outside: cycle", [730, 912.5, 1277.5]), [730, 912.5, 182.5]),
        (
            reading("path: hours.nc, interpolate: previous", np.arange(100) / 24, start="1850-01-01"),
            np.arange(100) / 24,
        ),
    ]
    outcomes = launch(lab, [job.but(name=f"case{number}") for number, (job, _) in enumerate(cases)])
    for outcome, (_, expected) in zip(outcomes, cases, strict=True):
        assert_close(days_of(outcome), expected, 1e-12, 1e-12)


def test_dates_are_matched_across_calendars(lab):
    write_input("noleap.nc", np.arange(365))
    write_input("leap.nc", np.arange(366), calendar="gregorian")
    days = [58.25, 59.25, 60.25]
    jobs = [
        reading("path: noleap.nc", days, calendar="standard"),
        reading("path: leap.nc", days, name="noleap"),
    ]
    assert_close(
        [days_of(each) for each in launch(lab, jobs)], [[58.25, 58.25, 59.25], [58.25, 60.25, 61.25]]
    )


def test_a_cell_is_missing_if_a_record_that_it_needs_lacks_it(lab):
    records = np.ones((2, 4, 6))
    records[1, 0, 0] = np.nan
    write_input("sst.nc", [0, 1], records)
    job = reading("path: sst.nc", [0, 0.5])
    marked = {**GRID, "sst": Field("time lat lon", [PATTERN], attributes={"_FillValue": 1e20})}
    integers = {**GRID, "sst": Field("time lat lon", [PATTERN], "i4", {"_FillValue": -1})}
    jobs = [job, job.but(name="marked", fields=marked)]
    jobs.append(job.but(name="wider", fields=integers, gets={"sst": "i8"}))
    found = [each.got["sst"] for each in launch(lab, jobs)]
    assert_equal(np.array(found)[:, :, 0, 0], [[1, np.nan], [1, 1e20], [1, -1]])


def test_an_input_is_regridded_to_the_model_s_cells(lab):
    source = axes(np.arange(88, -90, -4), np.arange(-178, 180, 4))
    centres = np.meshgrid(source["lat"].values, source["lon"].values, indexing="ij")
    write_input("regular.nc", [0, 2], [smooth(*centres), 3 * smooth(*centres)], grid=source)
    lat, lon, *corners = rotated_grid(20, 30)
    other = [each[:, ::-1] for each in rotated_grid(33, 50)]
    noise = np.random.default_rng(0).random((1, 33, 50))
    write_input("curved.nc", [1], noise, grid=curvilinear(*other))
    write_map("map.nc", centres, (lat, lon), [(cell, 2 * cell, 1) for cell in range(600)])
    model = {"fields": curvilinear(lat, lon, *corners, sst=[lat]), "divided": "y x", "layout": "halo"}
    methods = {"conservative": 0.02, "bilinear": 0.06, "nearest": 0.1}
    jobs = [reading(f"path: regular.nc, method: {method}", [1], name=method, **model) for method in methods]
    jobs.append(reading("path: curved.nc, method: conservative", [1], name="curved", **model))
    jobs.append(reading("path: regular.nc, weights: map.nc", [1], name="mapped", **model))
    *found, curved, mapped = (each.got["sst"][0] for each in launch(lab, jobs, 3))
    for each, tolerance in zip(found, methods.values(), strict=True):
        assert_close(each, 2 * smooth(lat, lon), 0, tolerance * 2)
    assert_close((curved * cell_areas(*corners)).sum(), (noise * cell_areas(*other[2:])).sum(), 1e-12)
    assert_close(mapped.ravel(), 2 * smooth(*centres).ravel()[:1200:2])


def test_files_in_other_units_are_refused(lab):
    write_input("sst.nc", [0, 2])
    with netCDF4.Dataset("sst.nc", "a") as file:
        file["tos"].units = "degree_C"

    def field_in(units):
        return {**GRID, "sst": Field("time lat lon", [PATTERN], attributes={"units": units})}

    job = reading("path: sst.nc", [1], fields=field_in("degC"))
    told = reading("path: sst.nc, units: oC", [1], fields=field_in("oC"), name="told")
    assert_close([days_of(each) for each in launch(lab, [job, told])], [[1], [1]])
    refusals(lab, job, [({"fields": field_in("K")}, ["sst.nc", "'degree_C'", "the field has 'K'"])])


def test_a_real_file_agrees_with_xarray(lab, data):
    with xarray.open_dataset(data / CLIMATE[0], decode_times=False) as file:
        records, hours = file.air_temperature.values.astype("f8"), file.time.values
        fields = {
            **axes(file.latitude.values, file.longitude.values),
            "air_temperature": Field("time lat lon", records),
        }
    wanted = np.array([1000.0, 5000, 400000])
    job = Job(
        f"inputs: {{air_temperature: {{path: '{data / CLIMATE[0]}'}}}}",
        fields,
        wanted * HOUR,
        calendar="360_day",
        start="1970-01-01",
        gets={"air_temperature": "f8"},
    )
    (outcome,) = launch(lab, [job], servers=1)
    assert_close(
        outcome.got["air_temperature"],
        np.apply_along_axis(lambda each: np.interp(wanted, hours, each), 0, records),
    )


def test_bad_inputs_are_refused_at_the_first_get_and_name_their_file(lab):
    for year in (2000, 2001, 2003):
        write_input(f"gap_{year}.nc", MID_MONTHS, since=f"{year}-01-01")
        write_input(f"same_{year}.nc", MID_MONTHS, since=f"{min(year, 2001)}-01-01")
    write_input("good.nc", [10, 30])
    write_input("unordered.nc", [10, 30, 25])
    write_input("hole.nc", np.ma.masked_equal([10.0, 30.0, 0.0], 0), np.ones((3, 4, 6)))
    write_input("months.nc", [0, 1], units="months")
    write_input("360.nc", [10, 30], calendar="360_day")
    write_input("flipped.nc", [10, 30], grid=axes(GRID["lat"].values[::-1], GRID["lon"].values))
    write_input("coarse.nc", [10, 30], np.ones((2, 2, 3)), grid=global_axes(2, 3))

    def case(rule, *words, **changes):
        return {"yaml": reading(rule, []).yaml, **changes}, words

    outcomes = refusals(
        lab,
        reading("", [20, 21]),
        [
            case("path: 'gap_{start:%Y}.nc'", "inputs.sst", "gap_2002.nc' is missing"),
            case("path: 'same_{start:%Y}.nc'", "times must rise", "same_2003.nc", "same_2001.nc"),
            case("path: 'none_{start:%Y}.nc'", "no file such as", "none_2000.nc"),
            case("path: absent.nc", "absent.nc"),
            case("path: unordered.nc", "times must rise", "record 2 of", "unordered.nc"),
            case("path: hole.nc", "hole.nc", "record 2 is missing"),
            case("path: months.nc", "months.nc", "no fixed length"),
            case("path: 360.nc", "360.nc", "cannot be matched"),
            case("path: good.nc", "beyond the data, which end at 2000-01-31", "good.nc", times=[31 * DAY]),
            case("path: good.nc, outside: cycle", "repeats whole years"),
            case("path: flipped.nc", "on another grid", "flipped.nc", "'method'"),
            case("path: coarse.nc", "has the shape (lat=2, lon=3)", "'method'"),
            ({"yaml": "inputs: {sst: {path: good.nc}}"}, ["good.nc", "no variable 'sst'"]),
            ({"yaml": "inputs: {sts: {path: good.nc}}"}, ["inputs.sts", "did you mean 'sst'"]),
            (
                {"yaml": "inputs: {sts: {path: good.nc}}\nstreams: {s: {}}"},
                ["no entry 'sst'", "did you mean 'sts'"],
            ),
        ],
    )
    assert {each.step for each in outcomes} == {0}
