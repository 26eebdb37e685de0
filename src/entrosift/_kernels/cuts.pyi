from .arrays import Doubles, Int32s, Int64s, Reals, Records

def best_cuts(
    entries: Records, start: Int64s, n_classes: int, xlogx: Int64s, published: bool = False
) -> tuple[Int64s, Doubles, Doubles]: ...
def gains_at(
    values: Reals, thresholds: Doubles, by_class: Int32s, class_start: Int64s, xlogx: Int64s
) -> Int64s: ...
