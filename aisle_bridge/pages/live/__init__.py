"""The live view: a run or a recording in 3D, in a browser on this machine."""
