import subprocess
import tempfile
from pathlib import Path

import numpy as np

_SCRIPT = """
table <- read.csv("rows.csv", header = FALSE)
fit <- function() rpart::rpart(
  V1 ~ ., table, minbucket = 5, minsplit = 10, cp = 0, xval = {folds}, maxcompete = 0, maxsurrogate = 0
)
cat(min(replicate({runs}, {{ start <- Sys.time(); fit(); as.numeric(Sys.time() - start, units = "secs") }})))
"""


def seconds(X, y, folds, runs):
    """The least of some cross-validated fits, by R's own clock, so without its start or the reading of the rows."""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "rows.csv"), np.column_stack([y, X]), delimiter=",")
        script = _SCRIPT.format(folds=folds, runs=runs)
        return float(subprocess.run(["Rscript", "-e", script], cwd=folder, capture_output=True, check=True).stdout)
