# Rscript charts.R COUNT: a CUSUM's limit and both delays for each of so many shifts, by spc.
# Its default of 30 nodes is too few for the small shifts.
count <- as.integer(commandArgs(trailingOnly = TRUE))
for (shift in seq(0.1, 3, length.out = count)) {
  k <- shift / 2
  h <- spc::xcusum.crit(k, L0 = 10000, r = 100)
  delays <- c(spc::xcusum.arl(k, h, mu = shift, r = 100), spc::xcusum.ad(k, h, mu1 = shift, r = 100))
  cat(shift, h, delays, "\n")
}
