"""Padded demodulation and the division by a weak background, in NumPy."""

import numpy as np
from scipy import fft


def demodulate(frame, carrier, radius, padded):
    y, x = np.indices(frame.shape)
    disc = np.hypot(fft.fftfreq(padded[0])[:, None], fft.fftfreq(padded[1])) <= radius * (1 + 1e-12)

    def low_pass(image):
        return fft.ifft2(fft.fft2(image, padded) * disc)[: frame.shape[0], : frame.shape[1]]

    shifted = np.nan_to_num(frame - np.nanmean(frame)) * np.exp(
        -2j * np.pi * (carrier[0] * y + carrier[1] * x)
    )
    return low_pass(shifted) / np.maximum(low_pass(np.isfinite(frame)).real, 0.2)


def divide(signal, background):
    scale = abs(background).mean()
    product, strength = signal * background.conj() / scale**2, abs(background / scale) ** 2
    level = product.sum() / strength.sum()
    return (product + level * np.maximum(0.01 - strength, 0)) / np.maximum(strength, 0.01)
