def files_in(folder, pattern="*"):
    """By their paths within it."""
    return {own.relative_to(folder).as_posix(): own.read_bytes() for own in folder.rglob(pattern) if own.is_file()}
