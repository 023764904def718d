"""Plan to pymc.Model to compiled C functions, and their cache. PyMC is imported only when something must be built."""
