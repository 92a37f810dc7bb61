"""Lines of made-up handwriting, with their texts."""
