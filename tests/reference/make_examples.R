#!/usr/bin/env Rscript
# Writes the data of three examples: Rscript make_examples.R DATA_FOLDER

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "make_cases.R"))
write <- function(data, name) write.csv(data, file.path(commandArgs(TRUE)[1], name), row.names = FALSE, na = "", quote = FALSE)

panel <- mood_panel(psychTools::sai, c("FILM", "FLAT", "VALE"), 1:3)
write(panel[c("person", "wave", CALM)], "calmness-waves.csv")

items <- c("active", "energetic", "lively", "wakeful", "wide.awake", "alert")
first <- psychTools::msqR[psychTools::msqR$time == 1, c("study", items)]
names(first) <- gsub(".", "_", names(first), fixed = TRUE)
write(first[first$study %in% names(which(table(first$study) >= 100)), ], "energy-studies.csv")

compassion <- c(sensitive = "q_253", concerned = "q_90", sympathize = "q_1763", worse_off = "q_851", others_first = "q_1832")
write(setNames(psychTools::spi[c("sex", compassion)], c("sex", names(compassion))), "compassion.csv")
