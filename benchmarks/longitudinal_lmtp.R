# lmtp's side of longitudinal.py. Runs in the peer's environment.
suppressPackageStartupMessages(library(lmtp))

arguments <- commandArgs(trailingOnly = TRUE)
wide <- as.data.frame(data.table::fread(arguments[1]))
steps <- seq_len(as.integer(arguments[2])) - 1
rules <- seq_len(as.integer(arguments[3])) - 1
folds <- as.integer(arguments[4])

by_step <- function(prefix) {
  lapply(steps, function(t) grep(sprintf("^%s[0-9]*_t%d$", prefix, t), names(wide), value = TRUE))
}
doses <- by_step("dose")
died <- unlist(by_step("died"))
stays <- wide[!startsWith(names(wide), "rule")]
survived <- 1 - stays[[tail(died, 1)]]
clinicians <- ife::ife(mean(survived), survived - mean(survived))

difference <- function(rule) {
  shifted <- stays
  shifted[unlist(doses)] <- wide[unlist(by_step(sprintf("rule%ddose", rule)))]
  set.seed(0)
  # mtp = FALSE stops with an error where nobody has followed a rule to a late step.
  # With a single learner, the inner folds choose nothing, so they are as few as can be.
  fit <- suppressWarnings(lmtp_tmle(
    stays, doses, died,
    time_vary = by_step("x"), compete = unlist(by_step("left")), shifted = shifted, k = 0,
    mtp = TRUE, outcome_type = "survival", folds = folds,
    control = lmtp_control(.trim = 0.99, .learners_outcome_folds = 2, .learners_trt_folds = 2)
  ))
  found <- ife::tidy(fit$estimate - clinicians)
  sprintf('{"value": %g, "low": %g, "high": %g}', found$estimate, found$conf.low, found$conf.high)
}

seconds <- system.time(differences <- sapply(rules, difference))[["elapsed"]]
cat(sprintf('{"seconds": %g, "differences": [%s]}\n', seconds, paste(differences, collapse = ", ")))
