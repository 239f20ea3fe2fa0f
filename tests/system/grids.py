"""Grids, fields and map files for the tests of regridding."""

import netCDF4
import numpy as np
from array_model import Field


def on_sphere(lat, lon):
    lat, lon = np.radians(lat), np.radians(lon)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)


def smooth(lat, lon):
    return 2 + on_sphere(lat, lon) @ [0.6, -0.5, 0.6]


def rotated_grid(rows, columns):
    """A global grid with its own pole at 50 N, as its centres and its corners."""

    def rotated(j, i):
        x, y, z = np.moveaxis(on_sphere(j * 180 / rows - 90, i * 360 / columns + 1), -1, 0)
        cos, sin = np.cos(np.radians(40)), np.sin(np.radians(40))
        x, z = cos * x + sin * z, cos * z - sin * x
        return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))

    j, i = np.indices((rows, columns))
    return *rotated(j + 0.5, i + 0.5), *rotated(j[..., None] + [0, 0, 1, 1], i[..., None] + [0, 1, 1, 0])


def cell_areas(corner_lat, corner_lon):
    a, b, c, d = np.moveaxis(on_sphere(corner_lat, corner_lon), -2, 0)

    def triangle(p, q, r):
        return 2 * np.arctan2((p * np.cross(q - p, r - p)).sum(-1), 1 + (p * q + q * r + r * p).sum(-1))

    return np.abs(triangle(a, b, c) + triangle(a, c, d))


def curvilinear(lat, lon, corner_lat=None, corner_lon=None, is_unstructured=False, **steps):
    """Fields on that grid, from the arrays of their steps."""
    dims, shape = ("cell", [lat.size]) if is_unstructured else ("y x", lat.shape)
    fields = {
        name: Field(
            f"time {dims}", np.reshape(each, (-1, *shape)), attributes={"coordinates": "nav_lat nav_lon"}
        )
        for name, each in steps.items()
    }
    for name, centres, corners, units in (
        ("lat", lat, corner_lat, "degrees_north"),
        ("lon", lon, corner_lon, "degrees_east"),
    ):
        fields[f"nav_{name}"] = Field(dims, centres.reshape(shape), attributes={"units": units})
        if corners is not None:
            fields[f"nav_{name}"].attributes["bounds"] = f"{name}_bounds"
            fields[f"{name}_bounds"] = Field(f"{dims} corner", corners.reshape(*shape, -1))
    return fields


def write_map(path, source, target, links):
    """In ESMF's format. A grid is its latitudes and longitudes. A link is a target, a source and a weight."""
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_OFFSET") as file:

        def add(name, dimension, values, dtype="f8"):
            if dimension not in file.dimensions:
                file.createDimension(dimension, np.size(values))
            file.createVariable(name, dtype, dimension)[:] = np.ravel(values)

        for side, prefix, (lat, lon) in ("a", "src", source), ("b", "dst", target):
            add(f"yc_{side}", f"n_{side}", lat)
            add(f"xc_{side}", f"n_{side}", lon)
            add(f"{prefix}_grid_dims", f"{prefix}_grid_rank", np.shape(lat)[::-1], "i4")
        rows, columns, weights = np.transpose(links)
        add("row", "n_s", rows + 1, "i4")
        add("col", "n_s", columns + 1, "i4")
        add("S", "n_s", weights)
