"""ALTO and PAGE files: reading them, writing them, and writing them back."""
