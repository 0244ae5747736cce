"""The fast CPU renderer, and the interface that every renderer has. docs/reference/cameras.md says more."""
