# Stems, basal area and volume by species and diameter class, with errors, from a stratified sample of plots.
# All classes go into one svytotal, which is much faster than svyby.
suppressPackageStartupMessages({library(data.table); library(survey)})
folder <- commandArgs(TRUE)[1]
trees <- fread(file.path(folder, "trees.csv"))
plots <- fread(file.path(folder, "plots.csv"))[fread(file.path(folder, "strata.csv")), on = "stratum"]
plots[, weight := area_ha / .N, by = stratum]

trees[, `:=`(stems = 1e4 / plot_area_m2, dbh_class = as.character(5 * (dbh_cm %/% 5)))]
trees[, `:=`(basal_area = stems * pi * dbh_cm^2 / 4e4, volume = stems * 6e-5 * dbh_cm^1.88 * height_m^0.95)]
variables <- c("stems", "basal_area", "volume")
sums <- cube(trees[status == "live"], lapply(.SD, sum), by = c("plot", "species", "dbh_class"), .SDcols = variables)
wide <- dcast(sums[!is.na(plot)], plot ~ species + dbh_class, value.var = variables, fill = 0)[plots[, .(plot)], on = "plot"]
setnafill(wide, fill = 0)

design <- svydesign(ids = ~1, strata = ~stratum, weights = ~weight, data = plots)
totals <- svytotal(as.matrix(wide[, -1]), design)
limits <- confint(totals, df = degf(design))
fwrite(data.table(class = names(totals), total = coef(totals), standard_error = SE(totals), limits), file.path(folder, "peer.csv"))
fwrite(trees, file.path(folder, "peer_trees.csv"))
