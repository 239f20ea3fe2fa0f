"""The benchmark's figures as tables and as a plot."""

import statistics
from pathlib import Path
from typing import Literal, TypedDict

Spread = tuple[float, float, float]  # The median, the least and the largest.


class Row(TypedDict):
    workload: str
    clients: int
    backend: str
    stall_ms: Spread | None
    stall_ratio: Spread | None
    first_stall_ratio: Spread | None
    total_s: Spread | None
    total_ratio: Spread | None
    over_shm: Spread | None
    define_ms: Spread | None
    client_mib: Spread | None
    server_mib: Spread | None
    server_cpu_s: Spread | None


def spread_of(values: list[float]) -> Spread | None:
    return (statistics.median(values), min(values), max(values)) if values else None


def median(spread: Spread | None, digits: int) -> str:
    return f"{spread[0]:.{digits}f}" if spread else "-"


def with_range(spread: Spread | None) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(*spread) if spread else "-"


def table(header: list[str], lines: list[list[str]]) -> str:
    widths = [max(len(line[i]) for line in [header, *lines]) for i in range(len(header))]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) + " |"
        for line in [header, rule, *lines]
    )


def tabulate(rows: list[Row]) -> str:
    header = [
        "workload",
        "clients",
        "backend",
        "stall ms",
        "/ floor",
        "first step / floor",
        "total s",
        "/ floor",
    ]
    header += ["/ shm", "define ms", "client MiB", "daemon MiB", "daemon CPU s"]
    lines = [
        [
            row["workload"],
            str(row["clients"]),
            row["backend"],
            median(row["stall_ms"], 2),
            with_range(row["stall_ratio"]),
            with_range(row["first_stall_ratio"]),
            median(row["total_s"], 2),
            with_range(row["total_ratio"]),
            with_range(row["over_shm"]),
            median(row["define_ms"], 0),
            median(row["client_mib"], 0),
            median(row["server_mib"], 0),
            median(row["server_cpu_s"], 2),
        ]
        for row in rows
    ]
    return table(header, lines)


def plot(rows: list[Row], path: Path) -> None:
    """Draws the ratios with one client, and their ranges."""
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "font.size": 9})
    colours = {"sluice": "#0b5cad", "pnetcdf": "#777777", "parallelio": "#aaaaaa", "adios2": "#d8d8d8"}
    panels: dict[Literal["stall_ratio", "total_ratio"], str] = {
        "stall_ratio": "stall / memcpy",
        "total_ratio": "total / pwrite (read: / pnetcdf)",
    }
    rows = [row for row in rows if row["clients"] == 1 and row["workload"] != "mean"]
    workloads = list(dict.fromkeys(row["workload"] for row in rows))
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for slot, (backend, colour) in enumerate(colours.items()):
            own = {
                row["workload"]: ratio for row in rows if row["backend"] == backend and (ratio := row[key])
            }
            places = [workloads.index(workload) + (slot - 1.5) * 0.21 for workload in own]
            medians = [ratio[0] for ratio in own.values()]
            ranges = [[abs(ratio[end] - ratio[0]) for ratio in own.values()] for end in (1, 2)]
            bars = axes.bar(places, medians, 0.2, yerr=ranges, color=colour, label=backend)
            axes.bar_label(bars, [f"{each:.1f}" for each in medians], fontsize=7)
        axes.axhline(1, color="black", linewidth=0.6)
        axes.set_xticks(range(len(workloads)), workloads)
        axes.set_title(f"{title}; lower is better")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
