"""The readings that a scene has without naming them in `sensors`."""
