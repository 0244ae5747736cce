"""Writes recorded runs in the formats of other tools. Images are drawn again from the recorded state."""
