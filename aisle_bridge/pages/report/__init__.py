"""One HTML page about a recorded run, which needs no other file and no network."""
