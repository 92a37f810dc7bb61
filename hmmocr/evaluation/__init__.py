"""Error rates of readings against their transcripts."""
