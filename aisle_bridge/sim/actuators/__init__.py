"""One class for each kind of command."""
