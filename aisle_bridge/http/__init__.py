"""The Bridge Protocol over HTTP."""
