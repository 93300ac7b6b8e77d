"""Dense offsets: where each window of one image reappears in another.

Pairs are (row, column), in pixels. A feature at p in the reference lies at p + offset in the secondary.
"""

from ._dense import dense
from ._field import Field
from ._outliers import Filtered, reject_outliers
from ._resample import resample
from ._surfaces import covariance, snr

__all__ = ["Field", "Filtered", "covariance", "dense", "reject_outliers", "resample", "snr"]
