import subprocess
import tempfile
from pathlib import Path

import numpy as np

_SCRIPT = """
x <- as.matrix(read.csv("rows.csv", header = FALSE))
set.seed(0)
cat(system.time(cluster::clusGap(x, kmeans, K.max = {k_max}, B = {references}, d.power = 2, verbose = FALSE))[[3]])
"""


def seconds(X, k_max, references):
    """By R's own clock, so without its start or the reading of the rows."""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "rows.csv"), X, delimiter=",")
        script = _SCRIPT.format(k_max=k_max, references=references)
        return float(subprocess.run(["Rscript", "-e", script], cwd=folder, capture_output=True, check=True).stdout)
