"""Reads a Parquet file's features for the peers, with as little memory as they could ask for."""

from __future__ import annotations

from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet
import scipy.sparse


class RowGroups:
    def __init__(self, path: Path) -> None:
        # Arrow's own allocator keeps what it frees, which would count against the peers.
        pyarrow.set_memory_pool(pyarrow.system_memory_pool())
        self.file = pyarrow.parquet.ParquetFile(path, pre_buffer=False)
        self.names = [name for name in self.file.schema_arrow.names if name != "label"]
        sizes = (self.file.metadata.row_group(index).num_rows for index in range(len(self)))
        self.starts = [0, *accumulate(sizes)]

    def __len__(self) -> int:
        return int(self.file.num_row_groups)

    def rows_of(self, index: int) -> slice:
        return slice(self.starts[index], self.starts[index + 1])

    def read(self, index: int) -> Any:
        columns = self.file.read_row_group(index, self.names, use_threads=False).columns
        if pyarrow.types.is_struct(columns[0].type):
            return sparse_matrix(columns[0].combine_chunks())
        return np.column_stack([column.to_numpy() for column in columns])

    def whole(self) -> Any:
        if pyarrow.types.is_struct(self.file.schema_arrow.field(self.names[0]).type):
            return scipy.sparse.vstack([self.read(index) for index in range(len(self))], format="csr")
        matrix = np.empty((self.starts[-1], len(self.names)), dtype=np.float32)
        for index in range(len(self)):
            matrix[self.rows_of(index)] = self.read(index)
        return matrix


def sparse_matrix(vectors: Any) -> Any:
    indices, values = vectors.field("indices"), vectors.field("values")
    parts = (
        values.values.to_numpy().astype(np.float32),
        indices.values.to_numpy(),
        indices.offsets.to_numpy(),
    )
    return scipy.sparse.csr_matrix(parts, shape=(len(vectors), vectors.field("size")[0].as_py()))
