"""Read a graph: freeze it, name its nodes, follow its gradient, and find what went wrong."""
