"""A config with its names resolved, its levels known and its data checked: the Analysis."""
