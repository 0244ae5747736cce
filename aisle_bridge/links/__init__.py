"""What the bridge service drives."""
