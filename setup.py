"""Builds the kernels: the vectorised ones once per instruction set, the others once."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = "entrosift._kernels"
KERNELS = Path("src/entrosift/_kernels")

# Module name -> source and macros.
VECTORISED = {
    "tiles32": ("tiles", [("ENTROSIFT_BITS", "32")]),
    "tiles64": ("tiles", [("ENTROSIFT_BITS", "64")]),
    "counting": ("counting", []),
    "lattice": ("lattice", []),
    "relabelling": ("relabelling", []),
    "neighbours": ("neighbours", []),
    "trees": ("trees", [("ENTROSIFT_BITS", "64")]),
}

# Fused multiply-adds would make results depend on the instruction set.
COMMON_FLAGS = {
    "unix": [
        "-O3",
        "-g0",
        "-ffp-contract=off",
        "-fno-math-errno",
        "-fno-strict-aliasing",
        "-Wno-unused",
    ],
    "msvc": ["/O2", "/fp:precise"],
}
INSTRUCTION_SETS = {
    "baseline": {"unix": [], "msvc": []},
    "avx2": {"unix": ["-mavx2"], "msvc": ["/arch:AVX2"]},
    "avx512": {
        "unix": ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"],
        "msvc": ["/arch:AVX512"],
    },
}
SANITIZE = os.environ.get("ENTROSIFT_SANITIZE") == "1"
BUILD = "build/checked" if SANITIZE else "build"
SANITIZER_FLAGS = ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def instruction_sets() -> list[str]:
    # ARCHFLAGS is how macOS names the target of a cross or universal build.
    target = os.environ.get("ARCHFLAGS") or sysconfig.get_platform()
    only_x86 = target.endswith(("x86_64", "amd64")) and "arm64" not in target
    return list(INSTRUCTION_SETS) if only_x86 else ["baseline"]


def translate(name: str, source: str | None, macros: list[tuple[str, str]]) -> Extension:
    extension = Extension(
        f"{PACKAGE}.{name}",
        [str(KERNELS / f"{source}.pyx")] if source else [],
        include_dirs=[str(KERNELS)],
        depends=[str(header) for header in KERNELS.glob("*.h")],
    )
    (translated,) = cythonize(
        [extension],
        build_dir=f"{BUILD}/cython/{name}",
        include_path=["src"],
        shared_utility_qualified_name=f"{PACKAGE}._cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "initializedcheck": SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    )
    # Set afterwards, because cythonize remembers one set of macros per source file.
    translated.define_macros = macros
    return translated


def extensions() -> list[Extension]:
    found = [translate("_cython", None, [])]
    for name, (source, macros) in VECTORISED.items():
        for instruction_set in instruction_sets():
            found.append(translate(f"{name}_{instruction_set}", source, macros))
    vectorised = {source for source, _ in VECTORISED.values()}
    for path in sorted(KERNELS.glob("*.pyx")):
        if path.stem not in vectorised:
            found.append(translate(path.stem, path.stem, []))
    return found


class BuildKernels(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extension(self, extension: Extension) -> None:
        style = "msvc" if self.compiler.compiler_type == "msvc" else "unix"
        suffix = extension.name.rpartition("_")[2]
        flags = INSTRUCTION_SETS.get(suffix, INSTRUCTION_SETS["baseline"])[style]
        extension.extra_compile_args = COMMON_FLAGS[style] + flags
        if SANITIZE:
            extension.extra_compile_args += SANITIZER_FLAGS
            extension.extra_link_args = SANITIZER_FLAGS
        super().build_extension(extension)


setup(
    ext_modules=extensions(),
    cmdclass={"build_ext": BuildKernels},
    options={"build": {"build_base": BUILD}},
)
