# Adds two-sided normal p-values to a table with data.table: IN OUT
paths <- commandArgs(trailingOnly = TRUE)
data.table::setDTthreads(0)
scan <- data.table::fread(paths[1])
data.table::set(scan, j = "pvalue", value = 2 * pnorm(abs(scan$z), lower.tail = FALSE))
data.table::fwrite(scan, paths[2])
