#!/usr/bin/env Rscript
# Writes spec.yaml and data.csv of the pattern cases, for designs.R: Rscript make_pattern_cases.R CASES_FOLDER

root <- commandArgs(TRUE)[1]

# Only rows that are analysed are written.
write_case <- function(name, title, note, data, column, reference, factors, reverse, orthogonal = NULL, second_order = NULL) {
  folder <- file.path(root, name)
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  write.csv(na.omit(data[c(column, unique(unlist(factors)))]), file.path(folder, "data.csv"), row.names = FALSE, quote = FALSE)
  flow <- function(x) sprintf("[%s]", paste(x, collapse = ", "))
  named <- function(x) sprintf("    %s: %s", names(x), vapply(x, flow, ""))
  writeLines(c(
    paste("# Real answers:", note), paste("title:", title),
    "data:", "  path: data.csv",
    "groups:", paste("  column:", column), paste("  reference:", reference),
    "scale:", "  factors:", named(factors),
    if (length(orthogonal)) paste("  orthogonal:", flow(orthogonal)),
    if (length(second_order)) c("  second_order:", named(second_order)),
    paste("  reverse:", flow(reverse)),
    "analysis:", "  methods: [ccfa, linear]", "  baselines: []", "  missing: listwise",
    "calibration: {replications: 0}"
  ), file.path(folder, "spec.yaml"))
}

# The first items of some SPI facets, and those among them that are reverse-keyed.
spi_facets <- function(names, items) {
  keys <- lapply(psychTools::spi.keys[names], head, items)
  factors <- lapply(keys, sub, pattern = "^-", replacement = "")
  list(factors = factors, reverse = unlist(factors)[startsWith(unlist(keys), "-")])
}

bfi <- transform(psych::bfi, gender = c("Male", "Female")[gender])
write_case("pattern-cross-loading", "Two factors that share two items", "psych's bfi.", bfi, "gender", "Male",
           list(Agreeableness = c("A2", "A3", "A4", "A5", "E4"), Extraversion = c("E1", "E2", "E3", "E4", "A5")), c("E1", "E2"))

negative <- c("C4", "C5", "O2", "O5")
write_case("pattern-wording", "Two traits and a factor for negative wording", "the complete rows of psych's bfi.", bfi, "gender", "Male",
           list(Conscientiousness = paste0("C", 1:5), Openness = paste0("O", 1:5), Negative = negative), negative, orthogonal = "Negative")

spi <- transform(psychTools::spi, sex = c("Male", "Female")[sex])
facets <- spi_facets(c("Compassion", "Trust", "Honesty"), 4)
write_case("pattern-bifactor", "A general factor and three specific ones", "psychTools' spi.", spi, "sex", "Female",
           c(list(Agreeableness = unlist(facets$factors)), facets$factors), facets$reverse, orthogonal = names(facets$factors))

facets <- spi_facets(c("Sociability", "Charisma", "AttentionSeeking", "EmotionalExpressiveness"), 3)
write_case("pattern-second-order", "Four facets of one trait", "the last 2000 rows of psychTools' spi.", spi[2001:4000, ], "sex", "Female",
           facets$factors, facets$reverse, second_order = list(Extraversion = names(facets$factors)))
