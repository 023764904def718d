"""What the peers run. These modules execute in the peers' own environment and never import the product."""
