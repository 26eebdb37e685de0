# Names for the arrays that kernels take and return. Only stubs import this.

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Int32s: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
Doubles: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[np.floating[Any]]
Codes: TypeAlias = NDArray[np.unsignedinteger[Any]]
Indices: TypeAlias = NDArray[np.signedinteger[Any]]
Records: TypeAlias = NDArray[np.void]
