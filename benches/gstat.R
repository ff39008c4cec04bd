# Runs one job on rows.csv and cells.csv, and prints its seconds and a value to check it by.
suppressMessages(library(gstat))
rows <- read.csv("rows.csv")
cells <- read.csv("cells.csv")
model <- vgm(2, "Exp", 80000, 0.5)
job <- switch(commandArgs(TRUE)[1],
  variogram = function() variogram(slope ~ 1, ~ x + y, rows)$gamma[1],
  loo = function() sqrt(mean(krige.cv(slope ~ 1, ~ x + y, rows, model = model, verbose = FALSE)$residual^2)),
  simulate = function() mean(as.matrix(krige(slope ~ 1, ~ x + y, rows, cells, model = model, nsim = 100, nmax = 30, debug.level = 0)[-(1:2)]))
)
seconds <- system.time(value <- job())[["elapsed"]]
cat(sprintf('{"seconds": %f, "value": %.10g}', seconds, value))
