"""A law of which only the mean and the standard deviation are known."""

from hyptool.probability.distribution import MomentsOnly
from hyptool.probability.families.normal import MEAN_AND_SD
from hyptool.probability.family import Family

FAMILY = Family(
    "nothing else is known; for significance tests, by Chebyshev or Cantelli", MEAN_AND_SD, MomentsOnly
)
