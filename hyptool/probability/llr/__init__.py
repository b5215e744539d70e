"""log L of two laws of one variable, cut into pieces on which it only rises or only falls."""
