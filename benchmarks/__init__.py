"""Times entrosift beside its peers. `python -m benchmarks --help` lists the options."""

import os

# Before any library starts its threads: every figure is for one thread unless it says otherwise.
for name in "OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON":
    os.environ[f"{name}_NUM_THREADS"] = "1"
os.environ["ENTROSIFT_PROGRESS"] = "0"
