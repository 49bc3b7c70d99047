# Writes labelled.rds: a tibble as haven::read_sav(user_na = TRUE) leaves it.
# small.xls and small.ods hold small.csv too, written with xlwt and odfpy.
small <- read.csv("small.csv")
labelled <- function(x, ...) structure(as.numeric(x), ..., class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
answers <- c(Never = 1, Always = 5, "Weiß nicht" = 9)
frame <- list(
  id = small$id,
  group = labelled(match(small$group, c("A", "B")), labels = c(A = 1, B = 2)),
  q1 = labelled(replace(small$q1, is.na(small$q1), 9), label = "I worry", labels = answers, na_values = 9),
  q2 = labelled(replace(small$q2, is.na(small$q2), 98), labels = answers, na_range = c(90, 99)),
  q3 = as.integer(small$q3),
  q4 = as.character(small$q4),
  q5 = factor(small$q5),
  finished = small$q1 > 2,
  day = as.Date("2024-03-04") + small$id,
  nested = as.list(small$id)
)
saveRDS(structure(frame, class = c("tbl_df", "tbl", "data.frame"), row.names = small$id), "labelled.rds")
