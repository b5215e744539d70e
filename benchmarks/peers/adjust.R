# Rscript adjust.R SOURCE TARGET METHOD [GROUP]
library(data.table)
setDTthreads(0)
given <- commandArgs(trailingOnly = TRUE)
rows <- fread(given[1])
group <- if (length(given) > 3) given[4]
rows[, p_adjusted := p.adjust(p, given[3]), by = group]
rows[, reject := p_adjusted <= 0.05]
fwrite(rows, given[2])
