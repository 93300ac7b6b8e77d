"""The jobs of ``wavefold holo``. :mod:`wavefold.workflows` says how they are called."""

from ._calls import functions_of as _functions_of

_functions = _functions_of(__name__)
globals().update(_functions)
__all__ = list(_functions)
