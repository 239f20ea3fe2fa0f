"""Ends the output with the counts. Older releases of pytest would load this too late from a subfolder."""


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):
        return
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        count = {kind: len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error")}
        print(f"{count['passed']} passed, {count['failed'] + count['error']} failed")
