"""One run for each of many seeds, on warm workers here or on a Ray cluster."""
