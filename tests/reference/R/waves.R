# Repeated measures: the waves stand in for groups, but the model is of one sample with a copy of
# every item and factor per wave.

at_wave <- function(name, wave) paste0(name, ".w", wave)

# One row per person and wave, first wave first, from a wide or a long file.
stack_waves <- function(raw, time, items) {
  if (is.null(time$waves)) {
    raw <- raw[order(raw[[time$column]]), ]
    stopifnot(!anyDuplicated(raw[c(time$column, time$id)]))
    return(data.frame(person = raw[[time$id]], time = as.character(raw[[time$column]]), raw[items]))
  }
  do.call(rbind, lapply(names(time$waves), function(wave) {
    columns <- vapply(items, function(item) sub("{item}", item, time$waves[[wave]], fixed = TRUE), "")
    data.frame(person = seq_len(nrow(raw)), time = wave, setNames(raw[columns], items))
  }))
}

# One row per person with an answer in any wave.
widen <- function(y, wave, person) {
  do.call(cbind, lapply(seq_len(nlevels(wave)), function(w) {
    rows <- which(as.integer(wave) == w)
    setNames(data.frame(y[rows[match(unique(person), person[rows])], ], row.names = NULL), at_wave(colnames(y), w))
  }))
}

# As sem_syntax. All factors covary, and so do an item's residuals in every pair of waves.
wave_syntax <- function(case, model, ordinal) {
  waves <- seq_along(case$groups)
  tied <- function(kind, item, set) if (item %in% set) paste(kind, item, sep = "_") else "NA"
  later <- function(value, free) ifelse(waves > 1 & free, "NA", value)
  lines <- character()
  add <- function(...) lines <<- c(lines, sprintf(...))
  covary <- function(names) for (pair in combn(names, 2, simplify = FALSE)) add("%s ~~ %s", pair[1], pair[2])

  for (name in names(case$factors)) {
    factors <- at_wave(name, waves)
    for (item in case$factors[[name]]) add("%s =~ %s*%s", factors, tied("l", item, model$loadings), at_wave(item, waves))
    add("%s ~~ %s*%s", factors, later("1", any(case$factors[[name]] %in% model$loadings)), factors)
    add("%s ~ %s*1", factors, later("0", any(case$factors[[name]] %in% model$locations)))
  }
  covary(c(outer(names(case$factors), waves, at_wave)))
  for (pair in case$covariances) add("%s ~~ %s", at_wave(pair[1], waves), at_wave(pair[2], waves))
  for (item in case$items) {
    copies <- at_wave(item, waves)
    covary(copies)
    if (ordinal) {
      for (k in seq_len(case$categories[[item]] - 1)) {
        add("%s | %s*t%d", copies, tied(paste0("t", k), item, model$locations), k)
      }
      add("%s ~ 0*1", copies)
      add("%s ~~ 1*%s", copies, copies)
    } else {
      add("%s ~ %s*1", copies, tied("n", item, model$locations))
      add("%s ~~ %s*%s", copies, tied("e", item, model$residuals), copies)
    }
  }
  paste(lines, collapse = "\n")
}
