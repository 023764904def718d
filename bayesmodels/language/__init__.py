"""Text to syntax tree, and back to text or LaTeX. Nothing here knows what a name means."""
