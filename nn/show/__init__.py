"""Pictures of training. They need the `plot` extra."""
