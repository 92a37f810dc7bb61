"""Text as the models see it."""
