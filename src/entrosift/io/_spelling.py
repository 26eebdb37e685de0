"""Names and labels that differ only in how somebody typed them."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from ._errors import quoted


def respelled(names: Collection[str], known: Iterable[Any]) -> list[str]:
    """Each name as `known` spells it, where letter case is the only difference and no doubt."""
    exact = {name for name in known if isinstance(name, str)}
    if exact.issuperset(names):
        return list(names)
    ours, theirs = Counter(map(str.casefold, names)), Counter(map(str.casefold, exact))
    only = {key: name for name in exact if ours[key := name.casefold()] == theirs[key] == 1}
    return [only.get(name.casefold(), name) for name in names]


def refuse_near_twins(labels: Any, meant: Collection[str] = ()) -> None:
    """A slip such as "Tumor" among "tumor" would be a class, but so are the genotypes AA and Aa."""
    seen: dict[str, str] = {}
    for label in labels.unique():
        if not isinstance(label, str):
            continue
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
        first = seen.setdefault(plain, label)
        if first != label and not (first in meant and label in meant):
            show = quoted if (first + label).isascii() else ascii
            raise ValueError(
                f"the labels {show(first)} and {show(label)} differ only in spelling; make them "
                "the same, or if they are two classes, name all classes with --classes "
                f"(in Python, pass annotations[{labels.name!r}] as y)"
            )
