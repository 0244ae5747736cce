"""Turns a scene file into the one model that both engines simulate. MuJoCo compiles it and does its geometry."""
