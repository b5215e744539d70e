"""A p-value or a decision for each row, or for each sample of rows."""
