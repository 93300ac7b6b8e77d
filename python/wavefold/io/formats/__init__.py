"""The formats of the extras. The library recognises a file, and only then imports its module here.

Each module has a class or function ``Image``, which is called with the path, the series and the dataset.
"""
