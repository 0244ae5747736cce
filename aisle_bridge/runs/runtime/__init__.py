"""Takes the turns of a run: hosts the nodes, routes their messages and watches the clock."""
