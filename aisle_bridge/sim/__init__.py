"""Scenes in Genesis: the only code that imports it."""
