"""The command line: arguments and progress, and no logic of its own."""
