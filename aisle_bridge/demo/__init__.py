"""Pick and place on the desk scene, written against the public API only. `config/graphs/demo.yaml` wires it."""
