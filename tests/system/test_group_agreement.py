"""Whatever the members of a group share is compared, and a file says truly who is complete."""

import numpy as np
import pytest
from harness import EMISMATCH, FILL, assert_all_errors, assert_equal, dataset, read, streams
from jobs import start_members

DAY = 86400
FORMATS = ["cdf5", "netcdf4"]


def model(comm, runs):
    """Runs members one after another. Each is a name and what `run` takes. Gives their errors."""

    def run(io, value=1, start=1, step=0.5, days=3, shift=0, tile=(0, 12)):
        layout = io.blocks("x", [12], [([tile[0]], [tile[1] - tile[0]])])
        field = io.var(s.FIELDS, "T", "f4", "time x", layout)
        coordinate = io.var(s.FIELDS, "x", "f8", "x", layout)
        io.set_clock("noleap", f"2000-01-{start:02}")
        io.put(coordinate, np.arange(*tile, dtype="f8") + shift)
        for count in range(1, round(days / step) + 1):
            io.set_time(count * step * 86400)
            io.put(field, np.full(tile[1] - tile[0], value, "f4"))

    errors = []
    for name, arguments in runs:
        io = s.Context(comm, name)
        error = s.error_of(run, io, **arguments)
        ending = s.error_of(io.disconnect)
        errors.append(error or ending)
    return errors


def launch(lab, *runs, keys="every: 1 day, operation: mean", servers=1, **settings):
    """Under a daemon of their own."""
    serve = streams(
        f"s: {{group: g, path: out.nc, fields: [T], epoch: 2000-01-01, {keys}}}",
        "groups: {g: {members: a b c, wait_for: 0.01 s}}",
    )
    settings = {f"files.{key}": value for key, value in settings.items()}
    return lab.start(model, 1, servers, settings, serve=serve, runs=runs).finish(None).stored()[0]


def contents():
    with dataset("out.nc") as file:
        values = {name: variable[...].tolist() for name, variable in file.variables.items()}
        return values, file.sluice_incomplete_members.split(), list(file.sluice_member_records)


def first_cells():
    """For each member, what each record has in its first cell, with 0 for fill."""
    values = read("out.nc")[:, :, 0].T
    return np.where(values == FILL, 0, values).tolist()


@pytest.mark.parametrize(("form", "servers"), [("cdf5", 1), ("cdf2", 3), ("netcdf4", 3)])
def test_a_late_member_that_disagrees_is_refused_and_changes_nothing(lab, form, servers):
    settings = {"format": form, "servers": servers, "existing": "overwrite"}
    assert launch(lab, ("a", {}), ("b", {"value": 2}), **settings) == [None, None]
    before = contents()
    odd = [("c", {"start": 7, "days": 5}), ("c", {"shift": 0.5}), ("b", {"start": 2}), ("b", {"shift": 1})]
    for (name, _), error, item in zip(odd, launch(lab, *odd, **settings), ["time", "x"] * 2, strict=True):
        assert_all_errors([error], EMISMATCH, f"'{name}'" if item == "x" else "out.nc", f"'{item}'")
    assert contents() == before
    assert before[1:] == (["c"], [3, 3, 0])


def test_members_with_other_steps_do_not_share_their_instants(lab):
    errors = launch(lab, ("a", {"step": 1}), ("b", {"step": 0.5}), keys="operation: instant")
    assert errors[0] is None
    assert_all_errors(errors[1:], EMISMATCH, "'b' has 43200 as variable 'time', but the group has 86400")
    assert list(read("out.nc", "time") / DAY) == [1, 2, 3]
    assert first_cells() == [[1, 1, 1], [0, 0, 0], [0, 0, 0]]


def test_a_longer_window_does_not_pass_for_the_whole_of_one_that_was_cut_short(lab):
    runs = ("a", {"step": 0.5, "days": 1}), ("b", {"step": 1, "days": 2})
    errors = launch(lab, *runs, keys="every: 2 steps, operation: mean")
    assert_all_errors(errors[1:], EMISMATCH, "'b'", "time")
    assert first_cells() == [[1], [0], [0]]


@pytest.mark.parametrize(("form", "servers"), [("cdf5", 3), ("netcdf4", 1), ("netcdf4", 3)])
def test_members_that_leave_out_different_tiles_complete_each_other_s_coordinates(lab, form, servers):
    runs = ("a", {"tile": (0, 6)}), ("b", {"tile": (3, 10), "step": 0.25}), ("c", {"tile": (0, 2)})
    assert launch(lab, *runs, format=form, servers=servers) == [None] * 3
    values, incomplete, _ = contents()
    assert values["x"][:10] == list(range(10)) and min(values["x"][10:]) > 1e36 and incomplete == []


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("order", ["abc", "bac"])
def test_a_window_that_was_cut_short_makes_way_for_a_whole_one(lab, form, order):
    runs = {"a": {"days": 1.5}, "b": {"days": 2, "value": 2}, "c": {"days": 3, "value": 3}}
    assert launch(lab, *((name, runs[name]) for name in order), format=form) == [None] * 3
    assert_equal(read("out.nc", "time_bnds") / DAY, [[0, 1], [1, 2], [2, 3]])
    assert first_cells() == [[1, 0, 0], [2, 2, 0], [3, 3, 3]]
    assert contents()[1:] == (["a", "b"], [1, 2, 3])


def test_members_that_all_stop_within_a_window_keep_it(lab):
    runs = [(name, {"days": 1.5}) for name in "abc"]
    assert launch(lab, *runs) == [None] * 3
    assert_equal(read("out.nc", "time_bnds") / DAY, [[0, 1], [1, 1.5]])
    assert contents()[1:] == ([], [2, 2, 2])


@pytest.mark.parametrize("form", FORMATS)
def test_a_segment_that_is_appended_twice_is_refused(lab, form):
    first, second = {"days": 2}, {"start": 3, "days": 2, "value": 2}
    runs = ("a", first), ("b", first), ("a", second)
    assert launch(lab, *runs, existing="append", format=form) == [None] * 3
    before = contents()
    errors = launch(lab, ("a", second | {"value": 9}), ("b", first), existing="append", format=form)
    for error in errors:
        assert_all_errors([error], EMISMATCH, "time would not rise")
    assert contents() == before
    assert launch(lab, ("b", second), existing="append", format=form) == [None]
    assert first_cells()[:2] == [[1, 1, 2, 2]] * 2


@pytest.mark.parametrize("daemons", [1, 2])
def test_a_rerun_does_not_pass_off_a_member_of_the_earlier_run_as_complete(lab, daemons):
    first, second = [(name, {}) for name in "abc"], [(name, {"value": 2}) for name in "ab"]
    for runs in [first + second] if daemons == 1 else [first, second]:
        assert not any(launch(lab, *runs, existing="overwrite"))
    assert contents()[1] == ["c"] and first_cells()[:2] == [[2, 2, 2]] * 2
    assert launch(lab, ("c", {"value": 2}), existing="overwrite") == [None]
    assert contents()[1] == [] and first_cells() == [[2, 2, 2]] * 3


@pytest.mark.parametrize("form", FORMATS)
def test_concurrent_members_are_compared_in_every_cell_of_a_variable_that_they_share(lab, form):
    def model(io, me):
        group, index = io.gather("a b c")
        layout, own = io.rows("x", [400_000])
        out = io.collection(group="g")
        shared = io.var(out, "S", "f4", "time x", layout)
        scalar = io.var(out, "radius", "f8", "")
        mine = io.var(out, "M", "i4", "time member")
        values = np.linspace(1, 2, 400_000)
        values[-1] += me == "c"
        errors = []
        for record in range(3):
            # All put before any commits. In record 1 the frame of a fails.
            io.begin(out, "out.nc")
            io.put(shared, values[own] + record)
            io.put(scalar, [6371.0 + 1e-12 * index])
            io.put(mine, [record])
            assert (me, record) != ("a", 1) or s.error_of(io.put, mine, [record])
            # From record 1 on the odd member commits first, and must not win by that.
            for turn in "abc" if record == 0 else "cab":
                io.fence(group)
                if turn == me:
                    errors.append(s.error_of(io.wait, io.commit(out)))
        return errors

    lab.daemon(3, {"files.format": form} | ({"files.significant_digits": 3} if form == "netcdf4" else {}))
    a, b, c = (job.results()[0] for job in start_members(lab, model, "abc", ranks=[1]))
    assert [bool(error) for error in a + b] == [False, True, False, False, False, False]
    for error in c:
        assert_all_errors([error], EMISMATCH, "'c' has 3 in variable 'S'")
    expected = np.linspace(1, 2, 400_000) + np.arange(3)[:, None]
    np.testing.assert_allclose(read("out.nc", "S"), expected, rtol=5e-3)
    assert np.maximum(read("out.nc", "M"), -1).T.tolist() == [[0, -1, 2], [0, 1, 2], [-1, -1, -1]]
    with dataset("out.nc") as file:
        assert file.sluice_incomplete_members == "a c"


def test_a_coupled_model_may_rewrite_what_it_alone_has_written(lab):
    def model(comm):
        for me, value in [("air", 1), ("sea", 2), ("sea", 3)]:
            io = s.Context(comm, me)
            field = io.var(s.FIELDS, me + "_T", "f4", "time")
            io.set_clock("noleap", "2000-01-01")
            for day in (1, 2):
                io.set_time(day * 86400)
                io.put(field, [float(value)])
            io.disconnect()

    serve = streams(
        "s: {group: g, path: out.nc, existing: overwrite}",
        "groups: {g: {members: air sea, kind: coupled, wait_for: 0.01 s}}",
    )
    lab.run(model, 1, 1, serve=serve)
    assert [read("out.nc", name).tolist() for name in ("air_T", "sea_T")] == [[1, 1], [3, 3]]


@pytest.mark.parametrize("form", FORMATS)
def test_time_rises_in_a_collection_of_one_context_that_is_appended_to(lab, form):
    def model(io, form):
        out = s.Series(io, existing="append", format=form)
        moment = io.var(out.collection, "time", "f8", "time")
        io.att(moment, "units", "days since 2000-01-01")
        errors = []
        for days in [(1, 2), (2, 3), (3, 4)]:
            frames = [io.frame(out.collection, "out.nc", {out.var: out.x, moment: [day]}) for day in days]
            errors.append([s.error_of(io.wait, frame) for frame in frames])
            out.close()
        return errors

    first, repeat, second = lab.run(model, 1, 3, form=form)[0]
    assert first == second == [None, None]
    for error in repeat:
        assert_all_errors([error], EMISMATCH, "time would not rise", "is 2 here, and 2 in record 1")
    assert list(read("out.nc", "time")) == [1, 2, 3, 4]
