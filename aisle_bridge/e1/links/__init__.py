"""The E1's links for the intent bridge."""
