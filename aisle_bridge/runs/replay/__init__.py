"""Runs a recording again: its commands on a new scene, or its inputs on one node."""
