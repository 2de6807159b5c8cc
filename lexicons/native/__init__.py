"""numba's set-up, vector intrinsics and the key table. Every private name of numba is in this package."""
