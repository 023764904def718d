"""What the product needs from the machine: files that appear whole, cores, and a progress line."""
