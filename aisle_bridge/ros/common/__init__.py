"""Code that /sim_bridge, /e1_bridge and stacks share."""
