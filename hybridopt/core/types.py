"""Array aliases."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Levels = NDArray[np.int16]
Shorts = NDArray[np.uint16]
Words = NDArray[np.uint64]

# A compiled kernel must know each array's rank. To it, the names above mean rank 1.
Floats2D = Annotated[Floats, 2]
Floats3D = Annotated[Floats, 3]
Singles2D = Annotated[Singles, 2]
Ints2D = Annotated[Ints, 2]
Ints3D = Annotated[Ints, 3]
Levels2D = Annotated[Levels, 2]
Shorts2D = Annotated[Shorts, 2]
Words2D = Annotated[Words, 2]
