"""Grids of systems over folds and seeds."""
