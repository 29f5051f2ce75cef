# One Näslund mixed model with two plot effects and a power variance, as lmfor's ImputeHeights fits it.
library(nlme)
trees <- read.csv(commandArgs(TRUE)[1], colClasses = c(plot = "character"))
start <- coef(lm(I(dbh_cm / sqrt(height_m - 1.3)) ~ dbh_cm, trees))
fit <- nlme(height_m ~ 1.3 + dbh_cm^2 / (a + b * dbh_cm)^2, data = trees,
            fixed = a + b ~ 1, random = a + b ~ 1 | plot, start = unname(start),
            weights = varPower(form = ~dbh_cm), control = nlmeControl(returnObject = TRUE))
print(fixef(fit))
