"""Rows that teams have been scored on before are no longer held out."""

from collections.abc import Iterable

import msgspec
import numpy as np
import polars as pl

from emma.custody.custodian import Custodian
from emma.custody.vault import Vault
from emma.data import Array, Dataset
from emma.errors import BadInput
from emma.ledger.events.releases import ReleaseSealed


def check_overlap(
    custodian: Custodian, earlier: Iterable[ReleaseSealed], new: Dataset, *, allow: bool = False
) -> int:
    """How many new rows share an id or all their features with a used one. Only counts leave."""
    same_id, same_features = np.zeros((2, len(new.ids)), bool)
    for seal in earlier:
        if seal.generator is None:
            vault = msgspec.msgpack.decode(
                custodian.release_store(seal.release).get("vault"), type=Vault
            )
            used = vault.load_rows(seal, features=True)
            same_id |= new.ids.is_in(used.ids.implode()).to_numpy()
            if new.features is not None and used.features is not None:
                same_features[_repeated(new.features, used.features)] = True
    reused = int((same_id | same_features).sum())
    if reused and not allow:
        raise BadInput(
            f"{reused:,} of the {len(new.ids):,} rows were used in an earlier release: "
            f"{same_id.sum():,} have the same id, and {same_features.sum():,} the same features. "
            "Bring fresh rows under fresh ids, or allow the overlap, which is logged."
        )
    return reused


def _repeated(new: pl.DataFrame, used: pl.DataFrame) -> Array:
    """Positions in `new`. A column that was added or dropped since does not make a row fresh."""
    names = [name for name in new.columns if name in used.columns]
    if len(names) < min(new.width, used.width):
        return np.empty(0, np.intp)

    def comparable(name: str) -> pl.Expr:
        kinds = {new[name].dtype, used[name].dtype}
        if len(kinds) == 1:
            return pl.col(name)
        if all(kind.is_numeric() for kind in kinds):
            return pl.col(name).cast(pl.Float32 if pl.Float32 in kinds else pl.Float64)
        return pl.col(name).cast(pl.String)

    keys = {str(place): comparable(name) for place, name in enumerate(names)}
    numbered = new.select(**keys).with_row_index("row")
    found = numbered.join(used.select(**keys), on=list(keys), how="semi", nulls_equal=True)
    return found["row"].to_numpy()
