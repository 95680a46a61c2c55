"""Categories given as text. Each becomes a number by a hash, so a query needs no table."""

from collections.abc import Collection
from hashlib import blake2b
from typing import Any

import numpy as np


def encode_text(X: Any, categorical: Collection[str | int]) -> tuple[Any, dict[float, str]]:
    """A pandas or Polars frame with numbers for the text in its categorical columns, and the text
    of each number. Anything else is returned as it is."""
    texts: dict[float, str] = {}
    if not (len(categorical) and hasattr(X, "columns")):
        return X, texts
    columns = {name: np.asarray(X[name]) for name in X.columns}
    for place, (name, values) in enumerate(columns.items()):
        if values.dtype.kind in "OU" and (name in categorical or place in categorical):
            words, which = np.unique(values.astype(str), return_inverse=True)
            numbers = [_number(word) for word in words.tolist()]
            texts.update(zip(numbers, words.tolist(), strict=True))
            columns[name] = np.array(numbers)[which]
    return type(X)(columns), texts


def _number(word: str) -> float:
    """Whole, exact as a float, and too large to be taken for a category given as a number."""
    return float(2**52 + int.from_bytes(blake2b(word.encode(), digest_size=6).digest()))
