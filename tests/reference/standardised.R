#!/usr/bin/env Rscript
# Writes extras/standardised.json: lavaan's std.all, psych's alpha and the totals, each study with its spec.

suppressMessages(library(lavaan))
options(warn = 1)
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "R"), full.names = TRUE)) source(file)

# Rows as in the `estimates` table, but that a shared parameter is repeated per group or wave.
standardised <- function(fit, groups, model) {
  table <- parTable(fit)
  table$std <- standardizedSolution(fit, se = FALSE, remove_eq = FALSE)$est.std
  latents <- lavNames(fit, "lv")
  table <- table[(table$free > 0 | table$lhs == table$rhs & table$op == "~~") & !(table$lhs %in% latents & (table$op == "~1" | table$lhs == table$rhs)), ]
  wave <- function(name) suppressWarnings(as.integer(sub(".*\\.w", "", name)))
  plain <- function(name) sub("\\.w[0-9]$", "", name)
  first <- if (max(table$group) > 1) table$group else wave(table$lhs)
  lagged <- table$op == "~~" & !is.na(wave(table$rhs)) & wave(table$rhs) != first
  latent <- table$lhs %in% latents
  kind <- c("=~" = "loading", "|" = "threshold", "~1" = "intercept", "~~" = "residual_covariance")[table$op]
  kind[table$op == "~~" & table$lhs == table$rhs] <- "residual_variance"
  kind[table$op == "~~" & latent] <- "factor_covariance"
  kind[table$op == "=~" & table$rhs %in% latents] <- "second_order_loading"
  other <- ifelse(lagged, sprintf("%s (%s)", plain(table$rhs), groups[wave(table$rhs)]), plain(table$rhs))
  swapped <- lagged & wave(table$rhs) < first
  other[swapped] <- sprintf("%s (%s)", plain(table$lhs), groups[first])[swapped]
  data.frame(
    model = model, group = groups[ifelse(swapped, wave(table$rhs), first)], parameter = unname(kind),
    factor = ifelse(latent, plain(ifelse(swapped, table$rhs, table$lhs)), NA),
    item = ifelse(kind == "loading", plain(table$rhs), ifelse(latent, NA, plain(table$lhs))),
    other = ifelse(endsWith(kind, "covariance") | kind == "second_order_loading", other, NA),
    index = as.integer(ifelse(table$op == "|", substring(table$rhs, 2), NA)), standardised = table$std, row.names = NULL
  )
}

totals <- function(y, group, factors, weights = rep(1, nrow(y))) {
  do.call(rbind, lapply(names(factors), function(name) do.call(rbind, lapply(levels(group), function(label) {
    rows <- group == label & complete.cases(y[, factors[[name]]])
    answers <- y[rows, factors[[name]]]
    moments <- cov.wt(answers, weights[rows], method = "ML")
    covariances <- moments$cov * sum(rows) / (sum(rows) - 1)
    data.frame(
      factor = name, group = label, total_n = sum(rows), total_mean = sum(moments$center), total_sd = sqrt(sum(covariances)),
      alpha = suppressWarnings(psych::alpha(if (var(weights)) covariances else answers))$total$raw_alpha
    )
  }))))
}

of_case <- function(name, method) {
  case <- read_case(file.path(here, "cases", name))
  ordinal <- method != "linear"
  syntax <- if (method == "ccfa-wu") {
    list(scalar = measeq_syntax(case, c("thresholds", "loadings", "intercepts"), TRUE))
  } else {
    lapply(ladder(case$items, ordinal)[c("configural", "scalar")], function(step) sem_syntax(case, step$model, ordinal))
  }
  fits <- lapply(syntax, sem_fit, case = case, estimator = if (ordinal) "WLSMV" else "ML", ceq.simple = TRUE, se = "none", test = "none")
  list(case = name, method = method, settings = setNames(list(), character()),
       estimates = do.call(rbind, unname(Map(standardised, fits, list(case$groups), names(fits)))),
       reliability = totals(case$y, case$group, case$factors))
}

# The configural model of Holzinger's tests. `reported` gives the items of each total.
of_pattern <- function(scale, reported, weights = NULL) {
  data <- read.csv(file.path(here, "cases", "holzinger", "data.csv"))
  group <- factor(data$school, c("Pasteur", "Grant-White"))
  data$weight <- 1 + (seq_len(nrow(data)) - 1) %% 4
  loads <- c(scale$factors, scale$second_order)
  fit <- cfa(paste(names(loads), "=~", sapply(loads, paste, collapse = " + "), collapse = "\n"), data, std.lv = TRUE,
             group = "school", group.label = levels(group), sampling.weights = weights, se = "none", test = "none")
  list(case = "holzinger", method = "linear", settings = c(list(scale = scale), if (length(weights)) list(data = list(weights = weights))),
       estimates = standardised(fit, levels(group), "configural"),
       reliability = totals(data, group, reported, if (length(weights)) data[[weights]] else rep(1, nrow(data))))
}

x <- function(...) paste0("x", c(...))
three <- list(visual = x(1:3), textual = x(4:6), speed = x(7:9))
studies <- list(
  ordinal = of_case("msq-three-studies", "ccfa"),
  "reverse-keyed" = of_case("bfi-missing", "ccfa"),
  "thresholds-first" = of_case("bfi-neuroticism", "ccfa-wu"),
  "ordinal-waves" = of_case("msq-two-factors-waves", "ccfa"),
  linear = of_case("holzinger", "linear"),
  "linear-waves" = of_case("democracy-waves", "linear"),
  "cross-loading" = of_pattern(list(factors = modifyList(three, list(textual = x(4:6, 1)))), three),
  "second-order" = of_pattern(list(factors = three, second_order = list(general = names(three))), c(three, list(general = x(1:9)))),
  weighted = of_pattern(list(factors = three), three, weights = "weight")
)
jsonlite::write_json(list(source = package_source("lavaan", "psych"), studies = studies),
                     file.path(here, "extras", "standardised.json"), auto_unbox = TRUE, digits = I(7))
