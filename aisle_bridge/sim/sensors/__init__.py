"""One class for each kind of reading. A module of this folder adds a `type` to a scene's `sensors`."""
