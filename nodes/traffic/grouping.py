"""Groups the rows of a table by 64-bit hashes of its columns."""

from collections.abc import Mapping, Sequence

import numpy as np

from nodes.traffic.table import Column

Table = dict[str, Column]


def key_of(*columns: Column) -> Column:
    """Equal for rows that are equal in all of these columns of integers or addresses."""
    key = np.full(len(columns[0]), 0x243F6A8885A308D3, np.uint64)
    for column in columns:
        for part in column.T if column.ndim == 2 else (column,):
            key ^= part.astype(np.uint64, copy=False)
            key *= np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(32)
    return key


def groups_of(*columns: Column) -> Column:
    """Each row's group, numbered from 0."""
    return np.unique(key_of(*columns), return_inverse=True)[1]


def group_sums(groups: Column, values: Column) -> Column:
    """For each row, the sum over its group."""
    return np.bincount(groups, values)[groups]


def sums_at(keys: Column, values: Column, wanted: Column) -> Column:
    """The sum of the values under each wanted key."""
    groups = np.unique(np.concatenate([keys, wanted]), return_inverse=True)[1]
    return np.bincount(groups[: len(keys)], values, len(groups))[groups[len(keys) :]]


def changes(*columns: Column) -> Column:
    """True at the first row, and where a row differs from the one before."""
    changed: Column = np.arange(len(columns[0])) == 0
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def take(table: Mapping[str, Column], rows: Column | slice) -> Table:
    return {name: column[rows] for name, column in table.items()}


def join(tables: Sequence[Mapping[str, Column]]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
