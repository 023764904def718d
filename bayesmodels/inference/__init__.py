"""From an Analysis to a Posterior: one file per method, and one that chooses among them."""
