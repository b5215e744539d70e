# Rscript sequential.R LOOKS: the four two-sided boundaries at alpha 0.05, by rpact.
looks <- as.integer(commandArgs(trailingOnly = TRUE))
boundary <- function(type) {
  rpact::getDesignGroupSequential(kMax = looks, sided = 2, alpha = 0.05, typeOfDesign = type)$criticalValues
}
print(sapply(c("P", "OF", "asP", "asOF"), boundary))
