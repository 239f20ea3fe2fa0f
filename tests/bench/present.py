"""The benchmark's figures as tables and as a plot."""

from pathlib import Path
from typing import Literal, TypedDict


class Row(TypedDict):
    workload: str
    clients: int
    backend: str
    stall_s: float | None
    stall_ratio: float | None
    first_stall_s: float | None
    first_stall_ratio: float | None
    total_s: float | None
    total_ratio: float | None
    define_s: float | None
    client_mib: float | None
    server_mib: float | None
    server_cpu_s: float | None
    timed_out: bool


def number(value: float | None, digits: int, scale: float = 1) -> str:
    return f"{value * scale:.{digits}f}" if value else "-"


def table(header: list[str], lines: list[list[str]]) -> str:
    widths = [max(len(line[i]) for line in [header, *lines]) for i in range(len(header))]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) + " |"
        for line in [header, rule, *lines]
    )


def tabulate(rows: list[Row], idle: dict[str, dict[str, float]], shared: dict[str, float]) -> str:
    header = [
        "workload",
        "clients",
        "backend",
        "stall ms",
        "/ floor",
        "first ms",
        "/ floor",
        "total s",
        "/ floor",
        "define ms",
        "client MiB",
        "daemon MiB",
        "daemon CPU s",
    ]
    lines = [
        [
            row["workload"],
            str(row["clients"]),
            row["backend"] + " (timed out)" * row["timed_out"],
            number(row["stall_s"], 2, 1e3),
            number(row["stall_ratio"], 3),
            number(row["first_stall_s"], 1, 1e3),
            number(row["first_stall_ratio"], 2),
            number(row["total_s"], 2),
            number(row["total_ratio"], 2),
            number(row["define_s"], 0, 1e3),
            number(row["client_mib"], 0),
            number(row["server_mib"], 0),
            number(row["server_cpu_s"], 2),
        ]
        for row in rows
    ]
    shares = ["idle_daemon_core", "idle_client_core", "waiting_client_core"]
    idle_header = [
        "transport",
        "idle daemon rank, % of a core",
        "idle client",
        "waiting client",
        "small ticket ms",
    ]
    idle_lines = [
        [transport, *(f"{100 * figures[key]:.2f}" for key in shares), number(figures["ticket_s"], 2, 1e3)]
        for transport, figures in idle.items()
    ]
    if not idle:
        return table(header, lines)
    return (
        f"{table(header, lines)}\n\n{table(idle_header, idle_lines)}\n\n"
        f"Two equal jobs on one daemon took {shared['sooner_s']:.2f} s and {shared['later_s']:.2f} s.\n"
        f"During a write, 'sluice status' took {1e3 * shared['status_s']:.0f} ms, "
        f"and {1e3 * shared['slowest_status_s']:.0f} ms at most."
    )


def tabulate_formats(figures: dict[str, float]) -> str:
    labels = [key.removesuffix(" rate") for key in figures if key.endswith(" rate")]
    lines = [
        [label, number(figures[f"{label} rate"], 0, 1e-6), number(figures[f"{label} size"], 2)]
        for label in labels
    ]
    return "\n\n" + table(["format", "MB/s of values", "size / values"], lines) if lines else ""


def plot(rows: list[Row], path: Path) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "font.size": 9})
    colours = {
        "sluice": "#0b5cad",
        "sluice-push": "#79b3e8",
        "pnetcdf": "#555555",
        "parallelio": "#999999",
        "adios2": "#d0d0d0",
    }
    panels: dict[Literal["stall_ratio", "total_ratio"], str] = {
        "stall_ratio": "stall / memcpy",
        "total_ratio": "total / pwrite (read: / pnetcdf)",
    }
    counts = sorted({row["clients"] for row in rows})
    workloads = list(dict.fromkeys(row["workload"] for row in rows if row["workload"] != "mean"))
    figure = Figure(figsize=(10, 0.6 + 2.6 * len(counts)), layout="constrained")
    for line, clients in zip(figure.subplots(len(counts), 2, squeeze=False), counts, strict=True):
        for axes, (key, title) in zip(line, panels.items(), strict=True):
            for slot, (backend, colour) in enumerate(colours.items()):
                own = [
                    row
                    for row in rows
                    if (row["clients"], row["backend"]) == (clients, backend) and row["workload"] in workloads
                ]
                places = [workloads.index(row["workload"]) + (slot - 2) * 0.17 for row in own]
                bars = axes.bar(places, [row[key] or 0 for row in own], 0.16, color=colour, label=backend)
                axes.bar_label(
                    bars, [number(row[key], 1) if row[key] else "timed\nout" for row in own], fontsize=7
                )
            axes.axhline(1, color="black", linewidth=0.6)
            axes.set_xticks(range(len(workloads)), workloads)
            axes.set_title(f"{title}, {clients} client{'s' * (clients > 1)} (lower is better)")
            axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
