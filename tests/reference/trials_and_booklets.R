#!/usr/bin/env Rscript
# Writes the cases with arms by waves, and with items that some groups were never asked, into a folder of cases:
# Rscript trials_and_booklets.R CASES_FOLDER

suppressMessages(library(lavaan))
options(warn = 1)
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "R"), full.names = TRUE)) source(file)
root <- commandArgs(TRUE)[1]

# `case$cells` has a row for each group or cell: its lavaan group, the suffix of its variables, and its items.
cell_syntax <- function(case, model, ordinal) {
  tied <- function(kind, item, set) if (item %in% set) paste(kind, item, sep = "_") else "NA"
  blocks <- unique(vapply(case$cells, `[[`, "", "block"))
  unlist(lapply(blocks, function(block) {
    lines <- paste("group:", block)
    add <- function(...) lines <<- c(lines, sprintf(...))
    cells <- Filter(function(cell) cell$block == block, case$cells)
    for (cell in cells) {
      focal <- !identical(cell, case$cells[[1]])
      f <- paste0("f", cell$suffix)
      add("%s ~~ %s*%s", f, if (focal && length(model$loadings)) "NA" else "1", f)
      add("%s ~ %s*1", f, if (focal && length(model$locations)) "NA" else "0")
      for (item in cell$items) {
        y <- paste0(item, cell$suffix)
        add("%s =~ %s*%s", f, tied("l", item, model$loadings), y)
        if (ordinal) {
          for (k in seq_len(case$categories[[item]] - 1)) add("%s | %s*t%d", y, tied(paste0("t", k), item, model$locations), k)
          add("%1$s ~ 0*1; %1$s ~~ 1*%1$s", y)
        } else {
          add("%1$s ~ %2$s*1; %1$s ~~ %3$s*%1$s", y, tied("n", item, model$locations), tied("e", item, model$residuals))
        }
      }
    }
    suffixes <- vapply(cells, `[[`, "", "suffix")
    if (length(cells) > 1) for (name in c("f", case$items)) add("%s", combn(paste0(name, suffixes), 2, paste, collapse = " ~~ "))
    lines
  }))
}

design_arguments <- function(case, ordinal) {
  variables <- setdiff(names(case$data), "block")
  c(list(data = case$data, group = "block", group.label = unique(vapply(case$cells, `[[`, "", "block")),
         missing = if (ordinal) "pairwise" else "ml", meanstructure = TRUE),
    if (ordinal) list(ordered = variables, parameterization = "theta"))
}

fit_syntax <- function(case, syntax, estimator) {
  own_baseline <- !case$trial && estimator == "WLSMV" # lavaan's fails where the groups have different ordinal items
  fit_one <- function(syntax) do.call("lavaan", c(
    list(paste(syntax, collapse = "\n"), estimator = estimator, ceq.simple = TRUE, baseline = !own_baseline,
         control = list(rel.tol = 1e-10, iter.max = 20000, eval.max = 40000)),
    design_arguments(case, estimator == "WLSMV")))
  fit <- fit_one(syntax)
  if (own_baseline) fit@external$baseline.model <- fit_one(grep("^f", cell_syntax(case, equal(), TRUE), value = TRUE, invert = TRUE))
  stopifnot(lavInspect(fit, "converged"), lavInspect(fit, "post.check"))
  list(fit = fit, measures = sem_measures(fit, estimator))
}

# The syntax that semTools writes with these kinds of parameter equal across both arms and waves.
semtools_syntax <- function(case, kinds, ordinal) {
  suffixes <- unique(vapply(case$cells, `[[`, "", "suffix"))
  configural <- vapply(suffixes, function(s) paste0("f", s, " =~ ", paste0(case$items, s, collapse = " + ")), "")
  if (!length(kinds)) kinds <- ""
  as.character(do.call(semTools::measEq.syntax, c(
    list(paste(configural, collapse = "\n"), ID.fac = "std.lv", ID.cat = "Wu.Estabrook.2016", auto = "all",
         longFacNames = list(f = paste0("f", suffixes)), longIndNames = sapply(case$items, paste0, suffixes, simplify = FALSE),
         long.equal = kinds, group.equal = kinds),
    design_arguments(case, ordinal))))
}

record_ladder <- function(out, case, id, fits, hypotheses) {
  for (k in seq_along(fits)) {
    out$add("fits", id, model = names(fits)[k], fits[[k]]$measures)
    if (k > 1) out$add("tests", id, hypothesis = hypotheses[[k - 1]], sem_difference(fits[[k]], fits[[k - 1]], id$estimator))
  }
  table <- parTable(fits$scalar$fit)
  table <- table[order(table$block, table$lhs), ]
  own <- table[table$lhs %in% paste0("f", vapply(case$cells, `[[`, "", "suffix")), ]
  means <- own[own$op == "~1", ]
  add_latent(out, case, c(id, factor = names(case$factors)), means$est, means$se, own$est[own$op == "~~" & own$rhs == own$lhs])
}

run_method <- function(out, case, method, estimator) {
  ordinal <- estimator == "WLSMV"
  id <- list(method = method, estimator = estimator, source = package_source("lavaan"))
  if (method == "ccfa-wu") {
    kinds <- c("thresholds", "loadings", "intercepts", "residuals")
    fits <- lapply(c(configural = 0, thresholds = 1, metric = 2, scalar = 3, strict = 4),
                   function(k) fit_syntax(case, semtools_syntax(case, kinds[seq_len(k)], TRUE), estimator))
    id$source <- package_source("lavaan", "semTools")
    return(record_ladder(out, case, id, fits, kinds))
  }
  fitted <- remember(function(model) fit_syntax(case, cell_syntax(case, model, ordinal), estimator))
  steps <- ladder(case$items, ordinal)
  fits <- lapply(steps, function(step) fitted(step$model))
  hypotheses <- unlist(lapply(steps, `[[`, "hypothesis"))
  if (case$trial && !ordinal) for (k in seq_along(fits)) { # semTools has to write the same ladder
    other <- fit_syntax(case, semtools_syntax(case, unname(hypotheses[seq_len(k - 1)]), FALSE), estimator)
    stopifnot(abs(unlist(other$measures) - unlist(fits[[k]]$measures)) < 0.002)
  }
  record_ladder(out, case, id, fits, hypotheses)
  if (method == case$methods[1] && estimator != "ML") for (test in item_tests(case, ordinal)) {
    if (test$id$item %in% case$tested) out$add("tests", id, test$id, sem_difference(fitted(test$null), fitted(test$alternative), estimator))
  }
}

write_case <- function(name, title, file, design, case, type = NULL, note = NULL) {
  folder <- file.path(root, name)
  dir.create(folder, showWarnings = FALSE)
  write.csv(file, file.path(folder, "data.csv"), row.names = FALSE, na = "", quote = FALSE)
  flow <- function(x) sprintf("[%s]", paste(x, collapse = ", "))
  writeLines(c(
    if (length(note)) paste("#", note), paste("title:", title), "data: {path: data.csv}", design,
    "scale:", sprintf("  factors: {%s: %s}", names(case$factors), flow(case$factors[[1]])), if (length(type)) paste("  type:", type),
    paste("anchors:", flow(case$anchors)),
    sprintf("analysis: {methods: %s, primary: %s, baselines: [anchored]}", flow(case$methods), case$methods[1]),
    "calibration: {replications: 0}"
  ), file.path(folder, "spec.yaml"))

  case$items <- case$factors[[1]]
  case$baselines <- "anchored"
  case$categories <- vapply(file[case$items], function(x) length(unique(na.omit(x))), 0)
  out <- recorder(case)
  for (k in seq_along(case$cells)) {
    cell <- case$cells[[k]]
    answers <- case$data[case$data$block == cell$block, paste0(cell$items, cell$suffix)]
    out$add("samples", group = case$groups[k], n = sum(rowSums(!is.na(answers)) > 0), source = "row count")
  }
  for (method in case$methods) for (estimator in if (method == "linear") c("ML", "MLR") else "WLSMV") {
    message(sprintf("%s: %s %s (%.0f CPU seconds so far)", name, method, estimator, proc.time()[["user.self"]]))
    run_method(out, case, method, estimator)
  }
  out$write(file.path(folder, "expected.json"))
}

# `arms` names the studies in each arm. They were not randomised, which no fit depends on.
trial_case <- function(name, title, data, arms, waves, factors, anchors, tested, methods, type = NULL) {
  items <- factors[[1]]
  data <- data[data$study %in% unlist(arms) & data$time %in% seq_along(waves) & !is.na(data$id), ]
  data$person <- match(paste(data$study, data$id), unique(paste(data$study, data$id)))
  data <- data[!data$person %in% data$person[duplicated(data[c("person", "time")])] & rowSums(!is.na(data[items])) > 0, ]
  data$arm <- rep(names(arms), lengths(arms))[match(data$study, unlist(arms))]
  data$wave <- waves[data$time]
  wide <- widen(as.matrix(data[items]), factor(data$wave, waves), data$person)
  wide$block <- data$arm[match(unique(data$person), data$person)]
  grid <- expand.grid(wave = seq_along(waves), arm = names(arms), stringsAsFactors = FALSE)
  cells <- Map(function(wave, arm) list(block = arm, suffix = at_wave("", wave), items = items), grid$wave, grid$arm)
  design <- c(sprintf("groups: {column: arm, reference: %s}", names(arms)[1]),
              sprintf("time: {column: wave, id: person, order: [%s]}", toString(waves)))
  write_case(name, title, data[c("person", "arm", "wave", items)], design, type = type, list(
    trial = TRUE, data = wide, cells = cells, groups = paste(grid$arm, "at", waves[grid$wave]), grouping = "arm × time",
    factors = factors, anchors = anchors, tested = tested, methods = methods))
}

plain_names <- function(data) setNames(data, gsub(".", "_", names(data), fixed = TRUE))

trial_case("sai-arms-by-waves", "Calmness in two sets of studies on two occasions", plain_names(psychTools::sai),
           list(Films = c("FILM", "FLAT"), Others = c("XRAY", "SALT", "VALE")), c("Before", "Later"),
           list(Calmness = c("calm", "secure", "at_ease", "comfortable", "relaxed")), c("calm", "at_ease"),
           c("calm", "secure"), c("ccfa", "ccfa-wu", "linear"))

parcels <- list(
  vigour = c("active", "energetic", "vigorous", "full_of_pep", "lively", "strong"),
  alertness = c("wakeful", "wide_awake", "alert", "attentive", "aroused", "intense"),
  interest = c("interested", "inspired", "determined", "enthusiastic", "excited", "proud"),
  cheer = c("happy", "pleased", "delighted", "warmhearted", "sociable", "satisfied")
)
msq <- plain_names(psychTools::msqR)
sums <- data.frame(msq[c("study", "id", "time")], lapply(parcels, function(x) rowSums(msq[x])))
trial_case("msq-arms-by-waves", "Four sums of six adjectives in three sets of studies", sums,
           list(Flat = "FLAT", Film = c("FILM", "XRAY"), Others = c("SALT", "VALE", "CITY")), c("Before", "Later"),
           list(Activation = names(parcels)), c("vigour", "interest"), "cheer", "linear", type = "continuous")

items <- paste0("N", 1:5)
bfi <- psych::bfi[1:1500, ]
bfi$age <- as.character(cut(bfi$age, c(0, 21, 31, Inf), c("Young", "Middle", "Older")))
lacks <- c(Young = "N1", Middle = "N4", Older = "")
for (group in names(lacks)[nzchar(lacks)]) bfi[bfi$age == group, lacks[[group]]] <- NA
write_case("bfi-unasked-items", "Neuroticism with an item left out in two age groups", bfi[c("age", items)],
           "groups: {column: age, reference: Young}", note = "The answers to N1 and N4 were deleted in one group each.", list(
  trial = FALSE, data = data.frame(bfi[items], block = bfi$age), groups = names(lacks), grouping = "age",
  cells = lapply(names(lacks), function(group) list(block = group, suffix = "", items = setdiff(items, lacks[[group]]))),
  factors = list(Neuroticism = items), anchors = c("N2", "N3"), tested = c("N1", "N2", "N4"), methods = c("ccfa", "linear")))
