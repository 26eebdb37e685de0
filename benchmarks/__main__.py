import os

if __name__ == "__main__":
    # Before any library starts its threads: a figure is for one thread unless it says otherwise.
    for name in "OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON":
        os.environ[f"{name}_NUM_THREADS"] = "1"
    os.environ["ENTROSIFT_PROGRESS"] = "0"

    from benchmarks.command import main

    main()
