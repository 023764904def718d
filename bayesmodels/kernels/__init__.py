"""Loops that array operations cannot express, in C++. Those that a density uses have their gradients."""

import numpy as np

from bayesmodels.kernels.kernel import Kernel

FORWARD = Kernel("forward", "forward.cpp", differentiable=2)
SAMPLE_PATHS = Kernel("sample_paths", "forward.cpp", result_type=np.int16)
RECURRENCE = Kernel("recurrence", "recurrence.cpp", differentiable=3)
FACTORISE, SOLVE_LOWER, SOLVE_UPPER = (
    Kernel(name, "cholesky.cpp") for name in ("factorise", "solve_lower", "solve_upper")
)
FILL_IN, POSTORDER, SUPERNODES, COLOUR_COLUMNS, ASSEMBLE, SYMMETRIC_PRODUCT = (
    Kernel(name, "sparse.cpp")
    for name in ("fill_in", "postorder", "supernodes", "colour_columns", "assemble", "symmetric_product")
)
MINIMUM_FILL, PLACE_SQUARES, ADD_SQUARES = (
    Kernel(name, "sparse.cpp") for name in ("minimum_fill", "place_squares", "add_squares")
)
CUBIC = Kernel("cubic", "cubic.cpp", differentiable=1)
VECCHIA = Kernel("vecchia", "vecchia.cpp", differentiable=1)
COLOUR = Kernel("colour", "vecchia.cpp", differentiable=2)
BLEND = Kernel("blend", "blend.cpp")
