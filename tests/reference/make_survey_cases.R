#!/usr/bin/env Rscript
# Writes spec.yaml and data.csv of the survey cases, for designs.R: Rscript make_survey_cases.R CASES_FOLDER

root <- commandArgs(TRUE)[1]

# `design` maps the spec's keys to columns. Only rows that are analysed are written.
write_case <- function(name, title, note, data, column, reference, factors, design, methods = c("ccfa", "linear"),
                       missing = "available") {
  items <- unlist(factors)
  data <- data[!is.na(data[[column]]) & rowSums(!is.na(data[items])) >= if (missing == "listwise") length(items) else 1, ]
  folder <- file.path(root, name)
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  write.csv(data[c(column, design, items)], file.path(folder, "data.csv"), row.names = FALSE, na = "", quote = FALSE)
  flow <- function(x) sprintf("[%s]", paste(x, collapse = ", "))
  writeLines(c(
    paste("#", note), paste("title:", title),
    "data:", "  path: data.csv", sprintf("  %s: %s", names(design), design),
    "groups:", paste("  column:", column), paste("  reference:", reference),
    "scale:", "  factors:", sprintf("    %s: %s", names(factors), vapply(factors, flow, "")),
    "analysis:", paste("  methods:", flow(methods)), "  baselines: []", paste("  missing:", missing),
    "calibration: {replications: 0}"
  ), file.path(folder, "spec.yaml"))
}

# Clusters of people with like scores, of unequal sizes, and weights that depend on the score.
invent_design <- function(score, clusters, seed) {
  set.seed(seed)
  score <- replace(drop(scale(score)), is.na(score), 0)
  n <- length(score)
  cluster <- sort(sample(clusters, n, TRUE, runif(clusters, 1, 4)))[rank(score + rnorm(n, 0, 1.8), ties.method = "first")]
  data.frame(cluster = cluster, weight = round(40 * exp(0.25 * score + rnorm(clusters, 0, 0.35)[cluster] + rnorm(n, 0, 0.3)), 2))
}

bfi <- transform(psych::bfi, gender = c("Male", "Female")[gender])
anxious <- paste0("N", 1:5)
note <- "The answers are real (psych's bfi); the design is simulated."
sampled <- function(rows, clusters, seed) cbind(rows, invent_design(rowMeans(rows[anxious], na.rm = TRUE), clusters, seed))

write_case("survey-spanning", "Weights, and clusters that hold both groups",
           "The answers are real (psych's bfi); the clusters and weights are simulated.",
           sampled(bfi[1:1500, ], 70, 2), "gender", "Male", list(Neuroticism = anxious), c(weights = "weight", cluster = "cluster"))

ages <- split(bfi[1:1800, ], cut(bfi$age[1:1800], c(0, 21, 32, Inf), c("young", "middle", "older")))
nested <- do.call(rbind, Map(function(rows, name, clusters) {
  transform(sampled(rows, clusters, clusters), band = name, cluster = paste0(name, cluster))
}, ages, names(ages), c(20, 30, 45)))
write_case("survey-bfi-nested", "Weights, and clusters within three groups", note, nested, "band", "middle",
           list(Neuroticism = anxious), c(weights = "weight", cluster = "cluster"), missing = "listwise")

zoned <- transform(sampled(bfi[1001:2800, ], 60, 3), zone = (cluster - 1) %/% 3 + 1, unit = (cluster - 1) %% 3 + 1)
write_case("survey-bfi-strata", "Weights, and strata whose clusters hold both groups and share their numbers", note,
           zoned, "gender", "Male", list(Neuroticism = anxious[2:5], Agreeableness = c("A2", "A3", "A5")),
           c(weights = "weight", cluster = "unit", strata = "zone"))

data("data.mg", package = "CDM")
set.seed(1)
mg <- do.call(rbind, Map(function(g, n) data.mg[sort(sample(which(data.mg$group == g), n)), ], c(3, 5, 14), c(900, 1200, 1500)))
write_case("survey-weights", "Weights alone, three groups, two to four categories",
           "Real answers and weights: a seeded subsample of CDM's data.mg.",
           transform(mg, region = paste0("g", group), weight = signif(weight, 5)), "region", "g14",
           list(Trait = paste0("I", 8:11)), c(weights = "weight"))
