"""R-hat and the effective sample size of chains that are split in half, for a row of draws of each quantity."""

import math

import numpy as np

from bayesmodels.records import frozen

FEW_LAGS, MANY_LAGS = 12, 108
"""Up to the second, products at each lag cost less than the FFT that gives them all."""


@frozen()
class Halves:
    between: np.ndarray
    """For each quantity, the variance of its half-chains' means."""
    centred: np.ndarray
    """By quantity, half-chain and draw. Then come `FEW_LAGS` zeros, so that no short lag spans two halves."""

    def __getitem__(self, quantities: slice | np.ndarray) -> "Halves":
        return Halves(self.between[quantities], self.centred[quantities])

    @property
    def length(self) -> int:
        return self.centred.shape[2] - FEW_LAGS


def split(rows: np.ndarray, chains: int) -> np.ndarray:
    """Quantities by half-chains by draws."""
    whole = rows.reshape(len(rows), chains, -1)
    if whole.shape[2] % 2:
        whole = np.delete(whole, whole.shape[2] // 2, axis=2)
    return whole.reshape(len(whole), 2 * chains, -1)


def halves_of(chains: int, *parts: np.ndarray) -> Halves:
    """For the rows of each part in turn: values of about unit size, which single precision holds well enough."""
    halves = [split(rows, chains) for rows in parts]
    length = halves[0].shape[2]
    centred = np.empty((sum(map(len, halves)), 2 * chains, length + FEW_LAGS), np.float32)
    np.concatenate(halves, out=centred[..., :length])
    means = np.vecdot(centred[..., :length], np.ones(length, np.float32)) / length
    centred[..., length:] = means[..., None]
    centred -= means[..., None]
    return Halves(means.astype(float).var(axis=1, ddof=1), centred)


def r_hat_of(halves: Halves) -> np.ndarray:
    length = halves.length
    within = np.vecdot(halves.centred, halves.centred).mean(axis=1, dtype=float) / (length - 1)
    return np.sqrt((length - 1) / length + halves.between / within)


def _lagged_products(halves: Halves, lags: int) -> np.ndarray:
    """By quantity and lag, summed over the half-chains."""
    centred, length = halves.centred, halves.length
    if lags == length:
        spectrum = np.fft.rfft(centred[..., :length], 2 * length)
        power = (np.square(spectrum.real) + np.square(spectrum.imag)).sum(axis=1)
        return np.fft.irfft(power)[:, : max(2, (length - 1) // 2 * 2)]
    if lags > FEW_LAGS:
        centred = np.concatenate([centred, np.zeros((*centred.shape[:2], lags - FEW_LAGS), np.float32)], axis=2)
    line = centred.reshape(len(centred), -1)
    shifted = np.ndarray((len(line), lags, line.shape[1] - lags), line.dtype, line, 0, (*line.strides, line.itemsize))
    return np.vecdot(shifted, shifted[:, :1])


def ess_of(halves: Halves, lags: int = FEW_LAGS) -> np.ndarray:
    """Geyer's initial monotone sequence. A few lags settle most quantities, and the rest get more."""
    (count, chains), length = halves.centred.shape[:2], halves.length
    if lags > MANY_LAGS or lags >= length - 3:
        lags = length
    covariance = _lagged_products(halves, lags).astype(float) / (chains * length)
    within = covariance[:, :1] * length / (length - 1)
    variance = covariance[:, :1] + halves.between[:, None]
    rho = 1 - (within - covariance) / variance
    rho[:, 0] = 1
    pairs = rho[:, ::2] + rho[:, 1::2]
    counted = np.logical_and.accumulate(pairs > 0, axis=1)
    unsettled = counted[:, -1].copy()
    counted[:, -1] = False
    last = np.maximum(rho[np.arange(count), 2 * counted.sum(axis=1)], 0)
    time = -1 + 2 * np.where(counted, np.minimum.accumulate(pairs, axis=1), 0).sum(axis=1) + last
    ess = chains * length / np.maximum(time, 1 / math.log10(chains * length))
    if lags < length and unsettled.any():
        ess[unsettled] = ess_of(halves[unsettled], 3 * lags)
    return ess
