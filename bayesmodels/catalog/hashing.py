"""For random numbers that rest on a key alone, and not on the order in which they are asked for."""

import numpy as np


def hash_bits(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's hash, less its last shift."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
