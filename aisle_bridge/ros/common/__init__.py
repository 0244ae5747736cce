"""What both lifecycle nodes use."""
