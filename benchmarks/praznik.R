# Arguments: a table of big-endian doubles with the labels first, its shape, a method and k.
arguments <- commandArgs(TRUE)
shape <- as.integer(arguments[2:3])
cells <- readBin(arguments[1], "double", prod(shape), endian = "big")
table <- data.frame(lapply(data.frame(matrix(cells, shape[1], byrow = TRUE)), factor))
genes <- table[-1]
method <- getExportedValue("praznik", arguments[4])
seconds <- numeric(3)
for (run in 1:3) {
  started <- Sys.time()
  picked <- method(genes, table[[1]], as.integer(arguments[5]), threads = 1)
  seconds[run] <- as.numeric(Sys.time() - started, units = "secs")
}
cat(format(picked$score / log(2), digits = 15), median(seconds))
