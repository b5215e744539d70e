"""The models whose statistic is a sum of log L: features, correlated normals and samples."""
