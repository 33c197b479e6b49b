"""Scale vectors to unit length. scikit-learn can too, but takes a second to import."""

from typing import Any

import numpy as np


def to_unit_rows(matrix: Any) -> Any:
    """Return a dense or CSR matrix with rows of length 1. A row of zeros stays as it is."""
    if isinstance(matrix, np.ndarray):
        return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-12)
    rows = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
    lengths = np.sqrt(np.bincount(rows, matrix.data**2))[rows].clip(1e-12)
    values = (matrix.data / lengths).astype(matrix.dtype)
    return type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)
