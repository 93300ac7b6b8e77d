"""The command's jobs as functions, from files or arrays to files and a report.

Arguments are the command's, with underscores, and ``holo reconstruct`` is ``holo.reconstruct``. An image is a
path, an image from :func:`wavefold.io.open`, or any array that can be sliced. A length is a string with its
unit, such as "520nm", or a number in the unit that its description names. Each function returns what
``--json`` prints, as a dictionary. Without ``output`` the results come back in it too, the main one as
"result". ``progress`` counts to 1000 for each stage of a job.
"""

from . import holo
from ._calls import functions_of as _functions_of

_functions = _functions_of(__name__)
globals().update(_functions)
__all__ = ["holo"]
__all__ += _functions
