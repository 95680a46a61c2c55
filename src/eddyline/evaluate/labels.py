"""Labels as data sets write them, sorted into normal, attack and unjudged."""

from collections.abc import Iterable

import polars as pl

from eddyline.errors import InputError

Label = str | int | float

_NORMAL = ("normal", "benign", "0", "false")
_UNJUDGED = (
    *("", "-", "?", "(empty)", "nan", "n/a", "null"),
    *("background", "unknown", "unlabeled", "unlabelled", "no label", "needmanuallabel"),
)


def judge(
    labels: pl.Series, normal: Label | Iterable[Label] | None, kinds: pl.Series | None
) -> pl.DataFrame:
    """For each record `attack`, which is null if it is unjudged, and `kind`."""
    named = [normal] if isinstance(normal, str | int | float) else normal
    wanted = [str(value) for value in (_NORMAL if named is None else named)]
    label = _tidy(labels)
    is_normal = label.str.to_lowercase().is_in(
        _tidy(pl.Series(wanted)).str.to_lowercase().to_list()
    )
    if not is_normal.any():
        commonest = label.alias("label").value_counts(sort=True)["label"].head(5).to_list()
        raise InputError(
            f"no label means normal: looked for {wanted}, and the commonest are {commonest}. "
            "Name the value that marks normal records"
        )
    kind = label if kinds is None else _tidy(kinds)
    return pl.select(
        attack=pl.when(is_normal).then(False).when(~_is_unjudged(label)).then(True),
        kind=pl.when(_is_unjudged(kind)).then(label).otherwise(kind),
    )


def _tidy(values: pl.Series) -> pl.Series:
    """Text without padding, KDD's full stop or a float's ".0"."""
    return values.cast(pl.String).fill_null("").str.strip_chars().str.replace(r"\.0*$", "")


def _is_unjudged(labels: pl.Series) -> pl.Series:
    return labels.str.to_lowercase().is_in(_UNJUDGED)
