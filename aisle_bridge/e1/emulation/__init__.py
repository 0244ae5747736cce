"""Stands in for an E1: its mode machine, its simulated body and its walking policy."""
