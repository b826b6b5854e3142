"""The compiler's settings, for every kernel."""

import numba

kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
inline = numba.njit(nogil=True, error_model="numpy", inline="always")
