"""The fast CPU renderer, and the interface that every renderer has. docs/cameras.md describes how it works."""
