"""What a run was made from: the hashes of its code, scene and assets."""
