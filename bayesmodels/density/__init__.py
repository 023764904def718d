"""The model's log density, in the cheapest form that is still exact: rows merged, per-group unknowns integrated out."""
