"""How models that use XIOS's calls are launched, and how they end on bad input."""

from pathlib import Path

import pytest
from harness import MPICH_ONLY, ROOT, Process, assert_equal, files, make_input
from xios_lab import BUILD_WITH_XIOS, CALENDAR, definitions, iodef, script, sent, values

FIELD = '<field id="a" domain_ref="d"/>'
START = "domain d rectilinear 3 2 -; close; field a d 1 index 1"


def writing(name="o", attributes="", more=""):
    return f'<file name="{name}" {attributes}><field field_ref="a"/>{more}</file>'


def assert_steps(path, *steps):
    assert_equal(values(path), [sent(step, 2, 3) for step in steps])


@pytest.mark.parametrize("server", [False, True])
@pytest.mark.parametrize("communicator", ["world", "own"])
def test_contexts_take_turns_and_start_again(xios, server, communicator):
    iodef({name: definitions(FIELD, writing(name)) for name in ("one", "two")}, using_server=server)
    script(
        (
            f"context one; {START}; run 1 1; context two; {START}; run 1 3; end; switch one; "
            f"run 2 2; context two; {START}; run 1 1; leave"
        ),
        start=f"model answers {communicator}",
    )
    xios.launch(server=server)
    assert_steps("one.nc", 1, 2)
    assert_steps("two.nc", 1)


def test_two_models_share_a_server(xios):
    iodef({name: definitions(FIELD, writing(name)) for name in ("ocean", "air")}, using_server=True)
    for name in ("ocean", "air"):
        script(f"context {name}; {START}; run 1 2; end", name + ".txt", f"model {name} world")
    xios.lab.command(
        "mpiexec",
        "-n",
        2,
        xios.model,
        "ocean.txt",
        ":",
        "-n",
        1,
        xios.model,
        "air.txt",
        ":",
        "-n",
        2,
        "xios_server.exe",
    )
    assert_steps("ocean.nc", 1, 2)
    assert_steps("air.nc", 1, 2)


@MPICH_ONLY
def test_a_model_finds_a_daemon_or_does_without(xios):
    iodef({"main": definitions(FIELD, writing())}, using_server=True)
    script(f"context main; {START}; run 1 1; end")
    assert "attached" in xios.launch(server=False)
    assert "attached" not in xios.lab.command("sluice", "run", "-n", 2, "--", xios.model)
    daemon = xios.lab.daemon(1)
    xios.launch(server=False)
    assert "context 'main': ended" in xios.lab.stop(daemon)
    assert_steps("o.nc", 1)


def test_oasis_works_without_a_server_and_is_refused_with_one(xios):
    script(f"context main; {START}; run 1 1; end", start="model answers own")
    iodef({"main": definitions(FIELD, writing())}, using_oasis=True, using_server=True)
    assert "no component of OASIS" in xios.launch(succeeds=False, env={"SLUICE_CONTACT": ""})
    iodef({"main": definitions(FIELD, writing())}, using_oasis=True, using_server=False)
    xios.launch(server=False)
    assert_steps("o.nc", 1)


def test_a_killed_model_leaves_records_that_can_be_recovered(xios):
    xios.run(
        f"{START}; run 1 3; kill",
        fields=FIELD,
        files=writing(),
        succeeds=False,
    )
    if Path("o.nc.partial").exists():
        xios.lab.command("sluice", "recover", "o.nc.partial")
    assert_steps("o.nc", 1, 2, 3)


@pytest.mark.parametrize(
    ("commands", "words", "server"),
    [
        (
            "field a d 1 transposed 1; run 3 3",
            "field 'a': the array has the shape (2, 3), but its grid needs (3, 2)",
            True,
        ),
        ("forget; field a d 2 index 1; run 3 3", "the array has the shape (12)", False),
        (
            "field aa d 1 index 3; forget; field aa d 1 index 1; run 3 3",
            "has no field 'aa'; did you mean 'a'?",
            True,
        ),
        ("run 1 1", "step 1 comes after step 2", False),
        ("close", "has already been closed", True),
        ("rename a b", "cannot be changed after xios_close_context_definition", True),
        ("receive a d 1", "It must have 'read_access'", True),
        ("end; run 3 3", "has been finalized", True),
    ],
)
def test_a_bad_call_ends_the_launch_and_keeps_the_records(xios, commands, words, server):
    start = (
        "domain d rectilinear 3 4 -; close; field a d 1 index 1; run 1 2; "
        + "forget; " * commands.startswith("field")
    )
    assert words in xios.error(start + commands, fields=FIELD, files=writing(), server=server)
    assert_equal(values("o.nc"), [sent(step, 4, 3) for step in (1, 2)])


def test_a_fault_on_one_rank_ends_the_launch(xios):
    message = xios.error(
        (
            "domain d rectilinear 3 3 -; close; field a d 1 index 1; run 1 1; "
            "forget; field a - 3 index 1; run 2 9"
        ),
        fields=FIELD,
        files=writing(),
    )
    assert "the array has the shape (3), but its grid needs (3, 2)" in message
    assert_equal(values("o.nc"), [sent(1, 3, 3)])


def test_a_field_that_only_one_rank_sends_ends_the_launch(xios):
    xios.run(
        "domain d rectilinear 3 2 -; close; field a d 1 first_only 1; run 1 3",
        fields=FIELD,
        files=writing(),
        succeeds=False,
    )
    assert "o.nc" not in files()


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        (dict(fields='<field id="a" field_ref="b"/><field id="b" field_ref="a"/>'), "'a' -> 'b' -> 'a'"),
        (dict(fields='<field id="a">b + 1</field><field id="b">a</field>'), "it is made from itself"),
        (dict(fields='<field id="a" domain_ref="dd"/>'), "has no domain 'dd'; did you mean 'd'?"),
        (
            dict(fields=FIELD + '<field id="b" unti="m"/>'),
            "iodef.xml:2: field 'b': unknown attribute 'unti'; did you mean 'unit'?",
        ),
        (dict(files=writing(attributes='output_freq="90mi"')), "not a whole number of time steps"),
        (dict(files=writing() + writing()), "and so would iodef.xml:2: file"),
        (dict(files=writing(more='<field field_ref="a" operation="average"/>')), "two variables called 'a'"),
        (
            dict(files=writing(attributes='split_freq="1h" split_freq_format="%y"')),
            "a finer 'split_freq_format'",
        ),
        (
            dict(files=writing(more='<field field_ref="a" name="b" prec="2" scale_factor="0.1"/>')),
            "does not fit 'prec' 2",
        ),
        (dict(files=writing("absent", 'mode="read"')), "absent.nc"),
        (
            dict(files='<file name="in" mode="read"><field id="T" domain_ref="d"/></file>'),
            "has T(time=1, x=5), but its grid has the lengths (2, 3)",
        ),
        (dict(calendar=CALENDAR.replace("01-01", "02-30")), "the calendar has no date 2000-02-30"),
        (dict(calendar=""), "it has no calendar"),
    ],
)
def test_a_bad_definition_is_named(xios, parts, words):
    make_input("in.nc", time=1, x=5)
    assert words in xios.error(
        f"{START}; run 1 1", server=False, **dict(fields=FIELD, files=writing()) | parts
    )


def test_the_calls_that_real_models_make(lab):
    lab.command("sh", "-c", BUILD_WITH_XIOS, "sh", ROOT / "tests/system/xios_calls.f90", "calls")
    variables = (
        '<variable id="n" type="int"> 07 </variable>'
        '<variable id="on" type="bool">.TRUE.</variable>'
        '<variable id="t" type="string">two words</variable>'
    )
    iodef({"main": f"<variable_definition>{variables}</variable_definition>"})
    Process(lab, ["mpiexec", "-n", 1, "./calls"]).finish()
    assert_equal(values("made.nc", "corner"), [[[[4 * 14]], [[4 * 18]]]])


def check(lab, text, succeeds=False):
    Path("run").mkdir(exist_ok=True)
    Path("run/iodef.xml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return lab.command("sluice", "check", "run/iodef.xml", succeeds=succeeds)


def in_context(body):
    return f'<simulation>\n<context id="c">\n{body}\n</context>\n</simulation>\n'


USED = (
    '<file_definition><file id="f" output_freq="1d"><field field_ref="temperature"/></file></file_definition>'
)


def test_check_names_the_place_and_the_cause(lab):
    Path("run").mkdir()
    Path("run/loop.xml").write_text('<field_definition src="./loop.xml"/>')
    cases = {
        "<field_definition>\n<feild/></field_definition>": (
            "iodef.xml:4: unknown element 'feild' in field_definition; did you mean 'field'?"
        ),
        '<file_definition output_freq="1 day"/>': (
            "iodef.xml:3: file_definition: output_freq: '1 day' is not a duration"
        ),
        '<field_definition operation="mean"/>': "'mean' is not a choice",
        '<axis_definition value="(0,2)[1 2]"/>': "ranges have 3 elements, but it lists 2",
        "<field_definition>": "iodef.xml:4: the XML is not well formed",
        '<field_definition src="loop.xml"/>': "the includes form a cycle",
        '<field_definition src="absent.xml"/>': "absent.xml",
        (
            '<field_definition><field id="a" field_ref="b"/><field id="b" field_ref="a"/></field_definition>'
        ): "'a' -> 'b' -> 'a'",
        (
            '<field_definition><field_group id="a" group_ref="a"/></field_definition>'
        ): "its group_ref leads back to itself",
        '<field_definition><field id="temperatur"/></field_definition>' + USED: "did you mean 'temperatur'?",
        '<field_definition><field id="temperature">1 + </field></field_definition>'
        + USED: "in the expression '1 +'",
        USED.replace("</file>", '<field name="temperature"/></file>'): "two variables called 'temperature'",
        '<field_definition><field id="temperature" domain_ref="d"/></field_definition>'
        + USED.replace("<field ", '<field grid_ref="g" '): "it has both 'grid_ref' and 'domain_ref'",
        "<field_definition>"
        + "<field_group>" * 70
        + "</field_group>" * 70
        + "</field_definition>": "deeper than the limit of 64",
    }
    for body, words in cases.items():
        assert words in check(lab, in_context(body))


def test_check_accepts_names_and_grids_that_may_not_clash_in_a_run(lab):
    fields = '<field id="a" name="x"/><field id="b" name="x"/>'
    unused = '<field field_ref="a" level="9" grid_ref="g" domain_ref="d"/>'
    files = (
        f'<file id="solved"><field field_ref="a"/><field field_ref="b"/>{unused}</file>'
        '<file id="input" mode="read"><field name="x"/><field name="x"/></file>'
    )
    body = f"<field_definition>{fields}</field_definition><file_definition>{files}</file_definition>"
    check(lab, in_context(body), succeeds=True)


def test_check_accepts_the_pools_of_xios_3(lab):
    pools = '<pool_definition><pool name="p"><service name="w" type="writer"/></pool></pool_definition>'
    assert "writes 'f'" in check(
        lab, in_context(pools + USED.replace('id="f"', 'id="f" writer="w"')), succeeds=True
    )


def test_check_allows_for_the_model_and_for_how_files_are_saved(lab):
    text = in_context(USED)
    clean = check(lab, text, succeeds=True)
    assert (
        "writes 'f': 1 field, every 1d" in clean and "the model must define the field 'temperature'" in clean
    )
    for saved in (
        text.replace("\n", "\r\n"),
        "\ufeff" + text,
        text.encode("utf-16"),
        "note\n" + text,
        text.replace("file_d", "FILE_D"),
    ):
        assert check(lab, saved, succeeds=True) == clean
