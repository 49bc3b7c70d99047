#!/usr/bin/env Rscript
# Writes the reference values that are not in the cases: Rscript extras.R [NAME...]
# Each NAME is a file in extras/; all are written by default.

suppressMessages(library(lavaan))
options(warn = 1)
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
for (file in list.files(file.path(here, "R"), full.names = TRUE)) source(file)
stored_case <- function(name) read_case(file.path(here, "cases", name))

fit_model <- function(case, model, estimator) {
  fit <- sem_fit(case, sem_syntax(case, model, estimator == "WLSMV"), estimator, ceq.simple = TRUE)
  list(fit = fit, measures = sem_measures(fit, estimator))
}

# Records as in the `estimates` and `latent` tables, except that a shared parameter is repeated per group.
estimates <- function(case, fit) {
  table <- parTable(fit)
  table <- table[table$free > 0 & !(table$lhs %in% names(case$factors) & (table$op == "~1" | table$lhs == table$rhs)), ]
  latent <- table$lhs %in% names(case$factors)
  kind <- c("=~" = "loading", "|" = "threshold", "~1" = "intercept", "~~" = "residual_covariance")[table$op]
  kind[table$op == "~~" & table$lhs == table$rhs] <- "residual_variance"
  kind[table$op == "~~" & latent] <- "factor_covariance"
  data.frame(
    group = case$groups[table$group], parameter = unname(kind), factor = ifelse(latent, table$lhs, NA),
    item = ifelse(table$op == "=~", table$rhs, ifelse(latent, NA, table$lhs)),
    other = ifelse(endsWith(kind, "covariance"), table$rhs, NA),
    index = as.integer(ifelse(table$op == "|", substring(table$rhs, 2), NA)), estimate = table$est, se = table$se,
    row.names = NULL
  )
}

latent <- function(case, fit) {
  table <- parTable(fit)
  table <- table[table$lhs %in% names(case$factors), ]
  table <- table[order(table$group, table$lhs), ]
  means <- table[table$op == "~1", ]
  variances <- table[table$op == "~~" & table$lhs == table$rhs, ]
  se <- function(rows) ifelse(rows$free > 0, rows$se, NA)
  data.frame(factor = means$lhs, group = case$groups[means$group], mean = means$est, mean_se = se(means),
             variance = variances$est, variance_se = se(variances))
}

partial_model <- function(name, estimator, loadings, locations) {
  case <- stored_case(name)
  held <- setdiff(case$items, loadings)
  models <- list(configural = equal(), "partial metric" = equal(held),
                 partial = equal(held, setdiff(case$items, locations)))
  fits <- lapply(models, fit_model, case = case, estimator = estimator)
  test <- function(model, against) {
    c(list(model = model, against = against), sem_difference(fits[[model]], fits[[against]], estimator))
  }
  list(
    case = name, estimator = estimator, source = package_source("lavaan"),
    free_loadings = I(loadings), free_locations = I(locations), fits = lapply(fits, `[[`, "measures"),
    tests = list(test("partial metric", "configural"), test("partial", "partial metric")),
    latent = latent(case, fits$partial$fit), estimates = estimates(case, fits$partial$fit)
  )
}

by_factor <- function(name, estimator) {
  list(case = name, estimator = estimator, source = package_source("lavaan"),
       tests = factor_steps(stored_case(name), estimator))
}

one_group <- function(case, group) {
  case$y <- case$y[case$group == group, ]
  case$group <- factor(rep(group, nrow(case$y)))
  case$groups <- group
  case
}

# Omega is of each factor's unit-weighted sum. `omega` divides by the model-implied variance of the
# sum, and `omega_observed` by the one from the sample's covariances or polychoric correlations.
base_model <- function(name, estimator) {
  case <- stored_case(name)
  configural <- fit_model(case, equal(), estimator)$fit
  residuals <- lavResiduals(configural, type = "cor.bollen", zstat = FALSE, summary = FALSE)
  pairs <- t(combn(case$items, 2))
  omega <- function(observed) semTools::compRelSEM(configural, obs.var = observed, ord.scale = TRUE, return.df = TRUE)
  omegas <- list(implied = omega(FALSE), observed = omega(TRUE))
  by_group <- function(records) do.call(rbind, lapply(case$groups, records))
  pick <- function(table, group) unlist(table[table$group == group, names(case$factors)], use.names = FALSE)
  list(
    case = name, estimator = estimator, source = package_source("lavaan", "semTools"),
    group_fits = by_group(function(g) data.frame(group = g, fit_model(one_group(case, g), equal(), estimator)$measures)),
    reliability = by_group(function(g) {
      data.frame(factor = names(case$factors), group = g, omega = pick(omegas$implied, g),
                 omega_observed = pick(omegas$observed, g))
    }),
    residuals = by_group(function(g) {
      data.frame(group = g, item = pairs[, 1], other = pairs[, 2], residual = unclass(residuals[[g]]$cov)[pairs])
    }),
    estimates = estimates(case, configural)
  )
}

meade <- function() {
  case <- stored_case("bfi-neuroticism")
  anchors <- c("N1", "N2", "N3")
  fit <- do.call(mirt::multipleGroup, c(MIRT, list(
    data = category_codes(case$y), model = 1, group = paste0("g", as.integer(case$group)), quadpts = 101,
    invariance = c(anchors, "free_means", "free_var")
  )))
  stopifnot(mirt::extract.mirt(fit, "converged"))
  scores <- mirt::fscores(fit, method = "EAP", quadpts = 161, theta_lim = c(-8, 8))
  focal <- scores[case$group == case$groups[2], , drop = FALSE]
  items <- mirt::empirical_ES(fit, Theta.focal = focal)
  total <- mirt::empirical_ES(fit, Theta.focal = focal, DIF = FALSE)
  parameters <- lapply(unname(mirt::coef(fit, simplify = TRUE)), function(group) {
    list(loadings = unname(group$items[, 1]), thresholds = -unname(group$items[, -1]),
         mean = unname(group$means), variance = c(group$cov))
  })
  list(
    case = "bfi-neuroticism", source = package_source("mirt"), link = "logit", anchors = anchors, items = case$items,
    loglik = mirt::extract.mirt(fit, "logLik"), groups = setNames(parameters, case$groups),
    item_effects = data.frame(item = case$items, sids = items$SIDS, uids = items$UIDS, essd = items$ESSD),
    test_effects = as.list(setNames(total$Value, tolower(total[[1]]))[c("stds", "utds", "uetsds", "etssd")]),
    focal_scores = round(c(focal), 7)
  )
}

# sirt fixes the first group's mean, so every group takes a turn in that place. Each solution is
# put on the scale of the data's first group.
sirt_solutions <- function(loadings, intercepts, sizes, units, epsilon) {
  lapply(seq_along(sizes), function(fixed) {
    order <- c(fixed, seq_along(sizes)[-fixed])
    in_units <- function(x) sweep(x, 2, units, "/")[order, ]
    fit <- sirt::invariance.alignment(
      in_units(loadings), in_units(intercepts), wgt = matrix(sqrt(sizes[order]), length(sizes), ncol(loadings)),
      align.pow = c(0.5, 0.5), eps = epsilon, meth = 3, control = list(factr = 10, maxit = 2000)
    )
    pars <- fit$pars[order(order), ]
    list(means = (pars$alpha0 - pars$alpha0[1]) / pars$psi0[1], variances = (pars$psi0 / pars$psi0[1])^2)
  })
}

alignment_ess <- function() {
  data("data.ess2005", package = "sirt", envir = environment())
  with(data.ess2005, list(
    source = package_source("sirt"), items = colnames(lambda), loadings = lambda, intercepts = nu,
    by_fixed_group = sirt_solutions(lambda, nu, rep(1, nrow(lambda)), rep(1, ncol(lambda)), 0.01),
    by_fixed_group_sharp = sirt_solutions(lambda, nu, rep(1, nrow(lambda)), rep(1, ncol(lambda)), 0.001)
  ))
}

alignment_studies <- function() {
  items <- c("calm", "secure", "at.ease", "comfortable", "relaxed", "content")
  data <- na.omit(psychTools::sai[psychTools::sai$time == 1, c("study", items)])
  studies <- Filter(function(rows) nrow(rows) >= 100, split(data[items], data$study))
  fits <- lapply(unname(studies), function(rows) {
    cfa(paste("calmness =~", paste(items, collapse = " + ")), rows, std.lv = TRUE, meanstructure = TRUE)
  })
  loadings <- paste0("calmness=~", items)
  intercepts <- paste0(items, "~1")
  stack <- function(names) t(sapply(fits, function(fit) unname(coef(fit)[names])))
  sizes <- unname(sapply(studies, nrow))
  units <- unname(sqrt(apply(sapply(studies, function(rows) diag(cov.wt(rows, method = "ML")$cov)), 1, median)))
  list(
    source = package_source("sirt", "lavaan"), groups = names(studies), items = items, sizes = sizes, units = units,
    loadings = stack(loadings), intercepts = stack(intercepts),
    covariance = lapply(fits, function(fit) zapsmall(unclass(vcov(fit))[c(loadings, intercepts), c(loadings, intercepts)], 10)),
    by_fixed_group = sirt_solutions(stack(loadings), stack(intercepts), sizes, units, 1 / median(sizes))
  )
}

EXTRAS <- list(
  "partial-ccfa" = function() partial_model("bfi-neuroticism", "WLSMV", "N5", c("N4", "N5")),
  "partial-linear" = function() partial_model("holzinger", "MLR", character(), c("x3", "x7")),
  "factors-ccfa" = function() by_factor("msq-three-studies", "WLSMV"),
  "factors-ccfa-waves" = function() by_factor("msq-two-factors-waves", "WLSMV"),
  "factors-linear" = function() by_factor("holzinger", "MLR"),
  "base-ccfa" = function() base_model("bfi-neuroticism", "WLSMV"),
  "base-linear" = function() base_model("holzinger", "MLR"),
  "base-linear-neuroticism" = function() base_model("bfi-neuroticism", "MLR"),
  meade = meade,
  "alignment-ess" = alignment_ess,
  "alignment-studies" = alignment_studies
)

dir.create(file.path(here, "extras"), showWarnings = FALSE)
for (name in if (length(commandArgs(TRUE))) commandArgs(TRUE) else names(EXTRAS)) {
  message(name)
  jsonlite::write_json(EXTRAS[[name]](), file.path(here, "extras", paste0(name, ".json")),
                       auto_unbox = TRUE, na = "null", digits = I(10), pretty = TRUE)
}
