#!/usr/bin/env Rscript
# CPU seconds, as JSON, of what peer_battery.R leaves out: Rscript peer.R CASE_FOLDER PART...
# Loading the packages and reading the data are not counted.

suppressMessages(library(lavaan))
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in c("case.R", "sem.R", "waves.R")) source(file.path(here, "..", "..", "tests", "reference", "R", file))
case <- read_case(commandArgs(TRUE)[1])
ignored <- list(add = function(...) list(...))
invisible(loadNamespace("semTools"))

parts <- list(
  linear = function() run_sem(ignored, case, "linear", "MLR", with_items = case$continuous),
  ccfa = function() run_sem(ignored, case, "ccfa", "WLSMV", with_items = TRUE),
  "ccfa-wu" = function() run_wu(ignored, case)
)
seconds <- function(part) sum(system.time(suppressWarnings(parts[[part]]()))[c("user.self", "sys.self")])
cat(jsonlite::toJSON(list(cpu_seconds = sapply(commandArgs(TRUE)[-1], seconds, simplify = FALSE)), auto_unbox = TRUE))
