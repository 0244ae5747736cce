"""Genesis behind the engine interface."""
