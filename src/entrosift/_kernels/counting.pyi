from .arrays import Codes, Int32s, Int64s

TILE_WIDTH: int

def count_cells(
    tiles: Codes,
    n_levels: Int64s,
    samples: Int32s,
    run_ends: Int32s,
    block_ends: Int32s,
    xlogx: Int64s,
    entropy: Int64s,
    n_pure: Int64s,
) -> None: ...
def expand_tiles(bins: Codes, rows: Int32s, start: Int64s, tiles: Codes) -> None: ...
def pack_tiles(bins: Codes, genes: Int64s, slot: int, tiles: Codes) -> None: ...
