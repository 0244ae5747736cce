"""The demo's nodes: pick and place on the desk scene, with the public API only. See `config/graphs/demo.yaml`."""
