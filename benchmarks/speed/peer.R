#!/usr/bin/env Rscript
# CPU seconds, as JSON, of what peer_battery.R leaves out: Rscript peer.R CASE_FOLDER PART...
# Loading the packages and reading the data are not counted.

suppressMessages(library(lavaan))
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in c("case.R", "sem.R", "waves.R")) source(file.path(here, "..", "..", "tests", "reference", "R", file))
case <- read_case(commandArgs(TRUE)[1])
ignored <- list(add = function(...) list(...))
# Only what the part needs: more packages in memory slow R's garbage collector.
needs <- c("ccfa-wu" = "semTools", effects = "mirt", alignment = "sirt",
           xlsx = "readxl", sav = "haven", dta = "haven", xpt = "haven")
for (package in needs[intersect(commandArgs(TRUE), names(needs))]) suppressMessages(loadNamespace(package))

parts <- list(
  linear = function() {
    run_sem(ignored, case, "linear", "MLR", with_items = case$continuous)
    if (length(case$factors) > 1) factor_steps(case, "MLR")
  },
  ccfa = function() run_sem(ignored, case, "ccfa", "WLSMV", with_items = TRUE),
  "ccfa-wu" = function() run_wu(ignored, case),
  # The first item's thresholds free: the three models, and the two tests.
  partial = function() {
    models <- list(equal(), equal(case$items), equal(case$items, case$items[-1]))
    fits <- lapply(models, function(model) sem_fit(case, sem_syntax(case, model, TRUE), "WLSMV", ceq.simple = TRUE))
    lavTestLRT(fits[[1]], fits[[2]], fits[[3]])
  },
  effects = function() {
    anchored <- mirt::multipleGroup(category_codes(case$y), 1, as.character(case$group), itemtype = "graded",
                                    invariance = c(case$anchors, "free_means", "free_var"), verbose = FALSE)
    for (by_item in c(TRUE, FALSE)) mirt::empirical_ES(anchored, DIF = by_item)
  },
  # The groups' own fits by mireport's estimators, with their robust covariances. sirt makes them for continuous items.
  alignment = function() {
    data <- as.data.frame(case$y)
    if (case$continuous) {
      alone <- sirt::invariance_alignment_cfa_config(data, as.integer(case$group), verbose = FALSE,
                                                     se = "robust.huber.white", missing = if (anyNA(data)) "ml" else "listwise")
      return(sirt::invariance.alignment(alone$lambda, alone$nu))
    }
    estimates <- t(sapply(split(data, case$group), function(rows) {
      fit <- cfa(paste("f =~", paste(case$items, collapse = " + ")), rows, ordered = TRUE, std.lv = TRUE,
                 parameterization = "theta", missing = "pairwise", test = "none", baseline = FALSE)
      table <- parTable(fit)
      c(table$est[table$op == "=~"], -with(table[table$op == "|", ], tapply(est, lhs, mean))[case$items])
    }))
    colnames(estimates) <- rep(case$items, 2)
    sirt::invariance.alignment(estimates[, seq_along(case$items)], estimates[, -seq_along(case$items)])
  }
)
readers <- list(csv = function(path) read.csv(path), xlsx = function(path) readxl::read_excel(path),
                sav = function(path) haven::read_sav(path), dta = function(path) haven::read_dta(path),
                xpt = function(path) haven::read_xpt(path), rds = function(path) readRDS(path))
parts <- c(parts, Map(function(read, kind) function() read(file.path(commandArgs(TRUE)[1], paste0("copy.", kind))),
                      readers, names(readers)))
seconds <- function(part) sum(system.time(suppressWarnings(parts[[part]]()))[c("user.self", "sys.self")])
cat(jsonlite::toJSON(list(cpu_seconds = sapply(commandArgs(TRUE)[-1], seconds, simplify = FALSE)), auto_unbox = TRUE))
