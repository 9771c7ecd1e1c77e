"""NetCDF variables over time, or over time and station."""

import math
from collections import Counter

import netCDF4
import numpy as np
import pandas as pd

from gaugecast.errors import InputError
from gaugecast.io import cf
from gaugecast.io.cells import Sheet, listed
from gaugecast.io.limits import check_shape
from gaugecast.io.tables.locations import Locations, coordinate_names, find_locations
from gaugecast.io.tables.sheet import read_frame


def read_netcdf(name: str, data: bytes) -> Sheet:
    try:
        with netCDF4.Dataset("memory", memory=data) as dataset:
            check_shape(name, max(map(len, dataset.dimensions.values()), default=0), len(dataset.variables))
            return _read_series(name, dataset)
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as NetCDF ({error}). Write or download it again.") from error


def _read_series(name: str, dataset: netCDF4.Dataset) -> Sheet:
    time = cf.find_time(name, dataset)
    others = _series(dataset, time)
    common = Counter(axes[0] for axes in others.values() if len(axes) == 1).most_common(1)
    axes = (*time.dimensions, *(axis for axis, _ in common))
    kept = [dataset[key] for key in others if set(others[key]) <= set(axes)]
    if not kept:
        raise InputError(f"{name} holds no series over time, or time and station. For a grid, use data=wrf.")
    shape = [len(dataset.dimensions[axis]) for axis in axes]
    check_shape(name, math.prod(shape), len(kept))

    times, has_bounds = cf.read_times(name, time)
    columns = {time.name: times.repeat(math.prod(shape[1:]))}
    columns |= {axis: np.tile(_station_names(dataset, axis), len(times)) for axis in axes[1:]}
    for variable in kept:
        values = np.broadcast_to(cf.read_values(variable, {}, axes), shape).ravel()
        columns[variable.name] = values.astype(np.float32) if variable.dtype == np.float32 else values
    sheet = read_frame(name, pd.DataFrame(columns))
    sheet.variables = {variable.name: cf.describe(variable) for variable in kept}
    sheet.has_bounds = has_bounds
    sheet.locations = _locations(dataset, axes[1]) if axes[1:] else {}
    is_subdaily = len(np.unique(times.astype("datetime64[D]"))) < len(np.unique(times))
    sheet.stamped_at_end = is_subdaily and any(map(cf.is_accumulation, kept))
    sheet.in_utc = is_subdaily
    sheet.notes += cf.calendar_notes({cf.attribute(time, "calendar").lower()})
    if unread := [key for key in others if key not in sheet.variables]:
        sheet.notes.append(f"Variables with more dimensions were not read: {listed(unread)}.")
    return sheet


def _series(dataset: netCDF4.Dataset, time: netCDF4.Variable) -> dict[str, list[str]]:
    """The numeric variables over time, each with its other axes of more than one place."""
    coordinates = {cf.attribute(time, "bounds"), cf.VERSIONS}
    for variable in dataset.variables.values():
        coordinates.update(cf.attribute(variable, "coordinates").split())
    return {
        key: [
            axis
            for axis, size in zip(variable.dimensions, variable.shape, strict=True)
            if size > 1 and axis not in (*time.dimensions, cf.VERSIONS)
        ]
        for key, variable in dataset.variables.items()
        if set(time.dimensions) & set(variable.dimensions)
        and np.dtype(variable.dtype).kind in "iuf"
        and key not in coordinates
        and " since " not in cf.attribute(variable, "units").lower()
    }


def _locations(dataset: netCDF4.Dataset, axis: str) -> Locations:
    along = [
        key
        for key, variable in dataset.variables.items()
        if variable.dimensions == (axis,) and np.dtype(variable.dtype).kind in "iuf"
    ]
    degrees = {key: cf.read_values(dataset[key], {}, (axis,)) for key in coordinate_names(along)}
    return find_locations(pd.DataFrame({"station": _station_names(dataset, axis), **degrees}))


def _station_names(dataset: netCDF4.Dataset, axis: str) -> np.ndarray:
    along = [variable for variable in dataset.variables.values() if variable.dimensions[:1] == (axis,)]
    ids = [variable for variable in along if cf.attribute(variable, "cf_role") == "timeseries_id"]
    ids += [variable for variable in along if variable.name == axis]
    if not ids:
        return np.arange(len(dataset.dimensions[axis])).astype(str)
    names = np.asarray(ids[0][:])
    return (netCDF4.chartostring(names) if names.ndim == 2 else names).astype(str)
