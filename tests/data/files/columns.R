# Writes columns.rds, one.RData and two.RData from small.csv: columns as ordinary work in R leaves them.
small <- read.csv("small.csv")
frame <- data.frame(id = bit64::as.integer64(small$id) + bit64::as.integer64("9007199254740993"))
frame$comment <- c("caf\xe9", rep("", nrow(small) - 1))
frame$group <- addNA(factor(small$group))
frame$q1 <- scale(small$q1, center = FALSE, scale = FALSE)
frame$q2 <- array(small$q2)
frame$q3 <- I(small$q3)
frame$q4 <- as.character(small$q4)
frame$q5 <- addNA(ordered(small$q5))
second <- small$group == "B"
frame$logical <- second
frame$day <- as.Date("2024-03-04") + second
frame$moment <- as.POSIXct("2024-03-04 00:00", tz = "Europe/Berlin") + 5400 * second
frame$big <- bit64::as.integer64(second + 1)
frame$latin <- iconv(ifelse(second, "B", "\u00c4"), "UTF-8", "latin1")
frame$never <- as.Date(Inf)
frame$nested <- as.list(small$id)
frame$wide <- cbind(small$q1, small$q2)
frame <- unclass(frame)
names(frame$q3) <- small$id
class(frame) <- "data.frame"
saveRDS(frame, "columns.rds")
note <- "not a data frame"
centre <- function(x) x - mean(x)
save(note, frame, centre, file = "one.RData")
save(frame, small, file = "two.RData")
