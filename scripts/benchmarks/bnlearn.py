"""Time a call of R's bnlearn."""

import shutil
import subprocess

import pandas as pd

_SCRIPT = """
library(bnlearn)
table <- read.csv(file("stdin"), colClasses = "factor", check.names = FALSE, na.strings = "")
set.seed(1)
{setup}
took <- system.time(found <- {call})["elapsed"]
writeLines(as.character(took))
write.table({rows}, quote = FALSE, sep = intToUtf8(9), row.names = FALSE, col.names = FALSE)
"""


def is_installed() -> bool:
    if not shutil.which("Rscript"):
        return False
    probe = ["Rscript", "-e", "library(bnlearn)"]
    return subprocess.run(probe, capture_output=True, check=False).returncode == 0


def time_call(
    call: str, table: pd.DataFrame, rows: str = "found$arcs", setup: str = ""
) -> tuple[float, list[list[str]]]:
    """Return the call's seconds and the cells of `rows`.

    `call`, `rows` and `setup` are R code. The data is `table`, and the call's value is `found`.
    """
    script = _SCRIPT.format(call=call, rows=rows, setup=setup)
    command = ["Rscript", "-e", "; ".join(filter(None, script.splitlines()))]
    output = subprocess.check_output(command, input=table.to_csv(index=False), text=True)
    seconds, *lines = output.splitlines()
    return float(seconds), [line.split("\t") for line in lines]
