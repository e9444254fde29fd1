"""`python -m benchmarks [SUITE[.CASE] ...]` prints Markdown tables of figures.

A suite is a module of `benchmarks.suites`; a case is one of its `case_` functions, which yields figures.
"""

import pkgutil
import sys
from importlib import import_module

from benchmarks import suites


def quantity(value, unit):
    if unit == "s" and value < 0.9995:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{value:,.0f} {unit}" if value >= 1000 else f"{value:.3g} {unit}"


def table_row(figure):
    peer = ratio = ""
    if figure.theirs is not None:
        peer = f"{figure.peer} {quantity(figure.theirs, figure.unit)}"
        ratio = f"{figure.theirs / figure.ours:.2f}x"
    return f"| {figure.work} | {quantity(figure.ours, figure.unit)} | {peer} | {ratio} | {figure.note} |"


def main(names):
    for name in names or [module.name for module in pkgutil.iter_modules(suites.__path__)]:
        suite, _, chosen = name.partition(".")
        module = import_module(f"{suites.__name__}.{suite}")
        print(f"\n## {name}\n\n| Work | Cartwheel | Peer | Ratio | Note |\n|---|---|---|---|---|")
        for case in [f"case_{chosen}"] if chosen else [key for key in vars(module) if key.startswith("case_")]:
            for figure in getattr(module, case)():
                print(table_row(figure), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
