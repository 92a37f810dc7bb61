"""Tying texts to their images: each line's own, or an edition that has no line breaks."""
