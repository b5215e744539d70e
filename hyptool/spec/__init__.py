"""From YAML, with line numbers, to a checked problem."""
