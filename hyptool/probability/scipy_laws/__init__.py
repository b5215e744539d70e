"""Laws that come from scipy.stats."""
