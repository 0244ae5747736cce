"""Running a graph: loading it, hosting its nodes, and everything that needs a wall clock."""
