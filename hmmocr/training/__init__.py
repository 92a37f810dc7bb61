"""From transcribed lines to a model."""
