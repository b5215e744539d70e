"""What `adjust` and `adjust_files` are built from."""
