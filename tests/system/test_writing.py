"""What ends up in the file, for every kind of layout, type and frame."""

from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import (
    EINVAL,
    EORDER,
    ERANGE,
    FILL,
    OFI,
    TRANSPORTS,
    Process,
    assert_all_errors,
    assert_equal,
    assert_error,
    dataset,
    files,
    make_input,
    read,
    series,
)

CUBE = np.arange(7 * 11 * 13, dtype="f4").reshape(7, 11, 13)
TINY = {"client.buffer": "4 KiB"}
PUSH = {"client.transport": "push"}


def test_the_file_is_the_same_for_any_rank_counts(lab):
    def model(comm, cube, tag):
        for clients in range(1, 6):
            part = comm.Split(comm.rank < clients)
            if comm.rank < clients:
                io = s.Context(part, buffer="4 KiB" if clients % 2 else "1 MiB")
                own = io.share(13)
                layout = io.blocks("y x", [11, 13], [([0, own.start], [11, own.stop - own.start])])
                collection = io.collection()
                io.dim(collection, "z", 7)
                io.frame(
                    collection,
                    f"{tag}_{clients}.nc",
                    {io.var(collection, "T", "f4", "z y x", layout): cube[..., own]},
                )
                io.disconnect()
                Path(f"../{tag}_{clients}").touch()
            s.await_file(f"../{tag}_{clients}")

    for servers in range(1, 5):
        lab.run(model, 5, servers, cube=CUBE, tag=servers)
    assert len(files()) == 20
    assert len({Path(name).read_bytes() for name in files()}) == 1
    assert_equal(read("4_5.nc"), CUBE)


@pytest.mark.parametrize(
    ("launches", "network", "transport"),
    [
        pytest.param(launches, network, transport, id=f"{launches}-{name}-{transport}")
        for launches in (1, 2)
        for name, network in {"ucx": {}, "ofi": OFI, "two-nodes": {"MPIR_CVAR_NUM_CLIQUES": "2"}}.items()
        for transport in ("auto", "push", "pull", "mixed")
        if (launches, name) != (2, "ofi") or transport in ("auto", "push")  # Pull is refused there.
    ],
)
def test_every_way_to_launch_and_send(lab, launches, network, transport):
    def model(comm, transport, field):
        io = s.Context(
            comm, transport=["auto", "push", "pull", "tcp"][comm.rank] if transport == "mixed" else transport
        )
        cells = np.random.default_rng(1).permutation(field.shape[1])[io.share(field.shape[1])]
        rows, own = io.rows("z", [len(field)])
        collection = io.collection()
        io.dim(collection, "z", len(field))
        scattered = io.var(
            collection, "scattered", "f4", "time z n", io.indices("n", [field.shape[1]], cells)
        )
        layers = io.var(collection, "layers", "f8", "time z n", rows)
        for step in range(3):
            io.frame(collection, "out.nc", {scattered: field[:, cells] + step, layers: field[own] - step})
        io.disconnect()

    field = np.arange(20 * 30011, dtype="f4").reshape(20, -1)
    settings = {"client.buffer": "4 MiB"}
    if launches == 1:
        lab.run(model, 4, 4, env=network, settings=settings, transport=transport, field=field)
    else:
        daemon = lab.daemon(4, settings, network)
        lab.job(model, 4, env=network, transport=transport, field=field)
        lab.stop(daemon)
    assert_equal(read("out.nc", "scattered"), [field + step for step in range(3)])
    assert_equal(read("out.nc", "layers"), [field - step for step in range(3)])
    assert files() == ["out.nc"]


def test_ranks_with_no_one_and_three_blocks_and_more_backs_than_rows(lab):
    def model(io, field):
        blocks = [
            [],
            [([0, 0], [1, 300])],
            [([1, 100], [1, 500])],
            [([1, 0], [1, 100]), ([0, 450], [1, 150]), ([0, 300], [1, 150])],
        ]
        padded = np.pad(field, ((1, 1), (2, 2)), constant_values=-1)
        parts = [padded[y : y + ny + 2, x : x + nx + 4].ravel() for (y, x), (ny, nx) in blocks[io.rank]]
        collection = io.collection()
        var = io.var(collection, "T", "i4", "y x", io.blocks("y x", field.shape, blocks[io.rank], [1, 2]))
        io.frame(collection, "out.nc", {var: np.concatenate([np.zeros(0, "i8"), *parts])})

    field = np.arange(1200).reshape(2, 600)
    lab.run(model, 4, 4, settings={"server.backs_per_node": 3, **TINY}, field=field)
    assert "1 front(s) and 3 back(s)" in lab.log
    assert_equal(read("out.nc"), field)


@pytest.mark.parametrize(
    ("form", "model_name"),
    [("cdf5", "NETCDF3_64BIT_DATA"), ("cdf2", "NETCDF3_64BIT_OFFSET"), ("cdf1", "NETCDF3_CLASSIC")],
)
def test_a_scalar_a_string_a_profile_and_a_cube_in_each_format(lab, form, model_name):
    def model(io, cube):
        layout, own = io.rows("z y x", cube.shape)
        collection = io.collection()
        io.dim(collection, "letters", 6)
        io.att(collection, "title", "déjà vu")
        io.att(collection, "empty", "")
        io.att(collection, "with space", np.array([1.5, 2.5]))
        cube_id = io.var(collection, "T", "f4", "time z y x", layout)
        io.att(cube_id, "valid_range", np.array([0, 2000], "i2"))
        ids = [
            io.var(collection, *spec)
            for spec in [("p0", "f8", ""), ("label", "S1", "time letters"), ("profile", "i2", "z")]
        ]
        io.begin(collection, "out.nc")
        for var, values in zip(ids, [1e5, "spring", np.arange(7)], strict=True):
            if io.rank == 0:
                io.put(var, values)
            else:
                io.call("put", var, 2 if isinstance(values, str) else 6, None, c.c_int64(0))
        io.put(cube_id, cube[own])
        io.commit(collection)

    lab.run(model, 3, 4, settings={"files.format": form}, cube=CUBE)
    with dataset("out.nc") as file:
        assert file.data_model == model_name
        assert (file.title, file.empty, list(file.getncattr("with space"))) == ("déjà vu", "", [1.5, 2.5])
        assert file["T"].valid_range.dtype == "i2"
        assert (file["p0"][...], file["label"][:].tobytes()) == (1e5, b"spring")
        assert_equal(file["profile"][:], np.arange(7))
        assert_equal(file["T"][:], [CUBE])


def test_holes_skipped_variables_and_skipped_records_read_as_fill(lab):
    def model(io):
        layout = io.blocks("x", [6], [([4 * io.rank], [2])])
        collection = io.collection()
        holed, skipped, never = (
            io.var(collection, name, "f4", dims, layout)
            for name, dims in [("holed", "time x"), ("skipped", "time x"), ("never", "x")]
        )
        io.att(skipped, "_FillValue", -9.0)
        both = {holed: [1.0, 2.0], skipped: [3.0, 4.0]}
        io.frame(collection, "out.nc", both)
        io.frame(collection, "out.nc", {holed: [5.0, 6.0]})
        io.frame(collection, "out.nc", both, record=3)
        return never

    lab.run(model, 2, 4, settings=TINY)
    row = [1, 2, FILL, FILL, 1, 2]
    assert_equal(read("out.nc", "holed"), [row, [5, 6, FILL, FILL, 5, 6], [FILL] * 6, row])
    assert_equal(read("out.nc", "skipped"), [[3, 4, -9, -9, 3, 4], [-9] * 6, [-9] * 6, [3, 4, -9, -9, 3, 4]])
    assert_equal(read("out.nc", "never"), [FILL] * 6)


def test_every_type_converts_to_every_other(lab):
    def model(io, types):
        layout, own = io.rows("x", [4])
        collection = io.collection()
        ids = {(a, b): io.var(collection, f"{a}_{b}", b, "x", layout) for a in types for b in types}
        io.frame(
            collection, "out.nc", {var: np.array([0, 1, 100, 127], a)[own] for (a, _), var in ids.items()}
        )

    types = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]
    lab.run(model, types=types)
    with dataset("out.nc") as file:
        for a in types:
            for b in types:
                assert file[f"{a}_{b}"].dtype == b
                assert_equal(file[f"{a}_{b}"][:], [0, 1, 100, 127])


def test_rounding_nan_and_default_fills(lab):
    def model(io, types):
        collection = io.collection()
        io.dim(collection, "x", 5)
        ids = {dtype: io.var(collection, dtype, dtype, "x") for dtype in types}
        marked = io.var(collection, "marked", "i2", "x")
        io.att(marked, "_FillValue", -999)
        special = io.var(collection, "special", "f4", "x")
        values = {var: [0.4, 0.6, 1.49, 126.7, np.nan] for var in ids.values()}
        io.frame(
            collection,
            "out.nc",
            {
                **values,
                marked: [-0.6, -1.4, 32767.4, -32768.4, np.nan],
                special: [np.nan, np.inf, -np.inf, 3e38, 1e-300],
            },
        )

    types = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
    lab.run(model, types=types)
    for dtype in types:
        assert read("out.nc", dtype).tolist() == [0, 1, 1, 127, netCDF4.default_fillvals[dtype]]
    assert_equal(read("out.nc", "marked"), [-1, -1, 32767, -32768, -999])
    assert_equal(read("out.nc", "special"), np.array([np.nan, np.inf, -np.inf, 3e38, 0], "f4"))


@pytest.mark.parametrize(("dtype", "value", "text"), [("f4", 1e300, "1e+300"), ("i2", 70000, "70000")])
@pytest.mark.parametrize("settings", [{}, {**TINY, **PUSH}], ids=["shm", "tiny-push"])
def test_a_value_out_of_range_fails_its_frame_everywhere(lab, dtype, value, text, settings):
    def model(io, dtype, value):
        out = s.Series(io, length=3000)
        narrow = io.var(out.collection, "narrow", dtype, "time x", out.layout)
        errors = []
        for step in range(3):
            values = np.ones(len(out.x), type(value))
            values[-1] = value if (step, io.rank) == (1, 2) else 1
            out.begin_and_put(step)
            own = s.error_of(io.put, narrow, values)
            assert (own is not None) == ((step, io.rank) == (1, 2))
            errors.append(s.error_of(io.wait, io.commit(out.collection)))
        return errors

    first, second, third = zip(
        *lab.run(model, 3, 4, settings=settings, dtype=dtype, value=value), strict=True
    )
    assert first == third == (None,) * 3
    assert_all_errors(second, ERANGE, "'narrow'", "record 1", "out.nc", "rank 2", text)
    assert_equal(read("out.nc"), series(0, None, 2, length=3000))
    assert read("out.nc", "narrow")[:, 0].tolist() == [1, np.array(netCDF4.default_fillvals[dtype], dtype), 1]


def test_skipped_elements_of_an_index_list_are_not_checked_for_range(lab):
    def model(io):
        collection = io.collection()
        layout = io.indices("y x", [2, 3], [[5, -1, 0], [3, 1, -1, 4]][io.rank])
        var = io.var(collection, "T", "i2", "y x", layout)
        io.frame(collection, "out.nc", {var: [[5.0, 1e99, 0], [3, 1, np.inf, 4]][io.rank]})

    lab.run(model)
    assert_equal(read("out.nc"), [[0, 1, -32767], [3, 4, 5]])


@pytest.mark.parametrize("settings", [{}, TINY, PUSH], ids=["shm", "tiny", "push"])
def test_reserve_gives_the_same_file_as_put(lab, settings):
    def model(io, field):
        own = io.share(15)
        block = [([own.start], [own.stop - own.start])]
        cells = np.random.default_rng(2).permutation(15)[own]
        collection = io.collection()
        io.dim(collection, "z", len(field))
        io.dim(collection, "x", 15)
        values = {
            io.var(collection, "plain", "f4", "time z x", io.blocks("x", [15], block)): field[:, own],
            io.var(collection, "halo", "f4", "time z x", io.blocks("x", [15], block, [1])): np.pad(
                field[:, own], ((0, 0), (1, 1))
            ),
            io.var(collection, "listed", "f4", "time z x", io.indices("x", [15], cells)): field[:, cells],
        }
        axis = io.var(collection, "x", "f4", "x")
        for step in range(4):
            io.begin(collection, f"{step // 2}.nc")
            for var, data in values.items():
                io.put_reserved(var, data + np.float32(step))
            if step == 0:
                io.put_reserved(axis, field[0])
            io.commit(collection)

    field = np.arange(37 * 15, dtype="f4").reshape(37, 15)
    lab.run(model, settings=settings, field=field)
    for name in ("plain", "halo", "listed"):
        assert_equal(read("1.nc", name), [field + 2, field + 3])
    assert_equal(read("1.nc", "x"), field[0])


def test_collections_change_between_files_and_interleave(lab):
    def model(io):
        a, b = s.Series(io, "a.nc", name="a"), s.Series(io, "b.nc", name="b")
        area = io.var(a.collection, "area", "f4", "x", a.layout)
        p0 = io.var(a.collection, "p0", "f8", "")
        io.att(a.collection, "phase", "spin-up")
        io.att(a.collection, "doomed", 1)
        io.begin(a.collection, "a.nc")
        b.begin_and_put(7)
        for var, values in {area: a.x, p0: 1e5, a.var: a.x}.items():
            io.put(var, values)
        io.commit(b.collection)
        io.commit(a.collection)
        io.att(a.collection, "phase", "a much longer production run")
        io.att(a.collection, "doomed", None)
        io.att(a.var, "units", "K")
        a.write(1)
        io.call("free", area)
        extra = io.var(a.collection, "extra", "i4", "time")
        refusal = s.error_of(a.write, 2)
        io.att(a.collection, "phase", "second file")
        io.frame(a.collection, "a2.nc", {a.var: a.x + 2000, extra: 5})
        io.call("free", a.layout)
        io.call("free", b.collection)
        a.write(3, path="a2.nc")
        return refusal

    assert_all_errors(lab.run(model, 2, 3), EORDER, "'area' was removed", "new file")
    with dataset("a.nc") as first, dataset("a2.nc") as second:
        assert first.__dict__ == {"phase": "a much longer production run"}
        assert (first["T"].units, second.phase) == ("K", "second file")
        assert (list(first.variables), list(second.variables)) == (["T", "area", "p0"], ["T", "p0", "extra"])
        assert first["p0"][...] == second["p0"][...] == 1e5
        assert_equal(first["area"][:], np.arange(12))
        assert_equal(first["T"][:], series(0, 1))
        assert_equal(second["T"][:], series(2, 3))
    assert_equal(read("b.nc"), series(7))


def test_a_remembered_variable_survives_a_failed_first_frame(lab):
    def model(io):
        out = s.Series(io)
        p0 = io.var(out.collection, "p0", "f8", "")
        io.begin(out.collection, "out.nc")
        io.put(p0, 1e5)
        error = s.error_of(io.put, out.var, out.x[: len(out.x) - io.rank])
        assert s.error_of(io.wait, io.commit(out.collection))
        out.write(1)
        return error

    errors = lab.run(model)
    assert errors[0] is None
    assert_error(errors[1], EINVAL, "count is 5", "6 elements")
    assert read("out.nc", "p0") == 1e5
    assert_equal(read("out.nc"), series(None, 1))


def test_records_can_be_rewritten_and_next_goes_to_the_end(lab):
    def model(io):
        out = s.Series(io)
        for step, record in [(0, s.NEXT), (1, s.NEXT), (2, s.NEXT), (9, 1), (3, s.NEXT)]:
            out.write(step, record)

    lab.run(model)
    assert_equal(read("out.nc"), series(0, 9, 2, 3))


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("network", [{}, {**OFI, "MPIR_CVAR_NOLOCAL": "1"}], ids=["ucx", "ofi"])
def test_data_moves_while_the_model_makes_no_call(lab, transport, network):
    def model(io):
        out = s.Series(io, length=8_000_000)
        out.write(0)
        ticket = io.close(out.collection)
        s.await_file("out.nc")
        io.wait(ticket)
        assert io.test(ticket)

    # Over TCP, with MPI's own shared memory off, nothing but the sender can move a message.
    lab.run(model, 1, settings={"client.transport": transport}, env=network)
    assert_equal(read("out.nc"), series(0, length=8_000_000))


def test_push_without_threads_works_and_warns(lab):
    def model(io):
        out = s.Series(io, length=1_000_000)
        for step in range(3):
            out.write(step)

    lab.run(model, settings={**PUSH, "client.buffer": "1 MiB"}, threads=False)
    assert lab.log.count("without MPI_THREAD_MULTIPLE") == 1
    assert_equal(read("out.nc"), series(0, 1, 2, length=1_000_000))


@pytest.mark.uninstrumented
@pytest.mark.long
def test_64_clients_and_8_daemon_ranks(lab):
    source = make_input(time=3, lev=9, y=301, x=403)
    for layout, transport, nodes in [("blocks", "shm", 1), ("scattered", "push", 4)]:
        command = ["mpiexec", "-n", 64, "sluice-replay", "in.nc", f"{layout}.nc", "--layout", layout]
        command += [
            ":",
            "-n",
            8,
            "sluice",
            "serve",
            f"--set=client.transport={transport}",
            "--set=client.buffer=1MiB",
        ]
        env = {"MPIR_CVAR_NUM_CLIQUES": str(nodes)} if nodes > 1 else {}
        assert "connecting 64 ranks" in Process(lab, command, env).finish(timeout=900).log
        assert_equal(read(f"{layout}.nc"), source)


def test_rounds_larger_than_any_rank_s_buffer_are_written_and_read(lab):
    """With four fronts and four backs, a round is up to four times what one rank may have of it."""

    def model(io, field):
        cells = np.random.default_rng(2).permutation(field.shape[1])[io.share(field.shape[1])]
        layout = io.indices("n", [field.shape[1]], cells)
        out = io.collection()
        io.dim(out, "z", len(field))
        io.frame(out, "out.nc", {io.var(out, "T", "f4", "time z n", layout): field[:, cells]})
        io.wait(io.close(out))
        return np.array_equal(io.read("out.nc", "T", 0, layout, (len(field), len(cells))), field[:, cells])

    field = np.arange(7 * 12000, dtype="f4").reshape(7, -1)
    hints = {"buffer": "64 KiB", "transport": "tcp"}
    assert all(lab.run(model, 4, 8, hints=hints, field=field))
    assert_equal(read("out.nc"), [field])
