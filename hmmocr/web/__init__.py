"""Pages for a browser on this machine: routes and their guards, and no logic of their own."""
