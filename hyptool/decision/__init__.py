"""Decision rules and their errors."""
