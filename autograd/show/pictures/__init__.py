"""Draw a graph: choose its boxes and edges, write them in DOT, and run Graphviz."""
