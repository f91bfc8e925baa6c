"""SELOR's speed beside its peers, in processor time on one thread.

- A batch is all test rows, explained by a freshly loaded model with warm kernels. A single row is a
  new one, after 100 others; boosting gets it already encoded, also in fitting.
- LIME and Anchor are their packages with default settings, but for the paper's 3,000 samples of a
  text. They query the backbone through bare NumPy, and their time is the median over the rows.
  TreeSHAP gets trees like the backbone's.
- Long, wide and many-class tables come from `make_classification` and `make_friedman1`. Ten times
  Adult and the 56,000 reviews are resampled with noise.
- Counting has its memo off. Sampling includes making the atoms. Memory is the peak of a fresh
  process.
"""

import argparse
import importlib
import os
import sys

from benchmarks.speed.measuring import limit_threads

COMPARISONS = {  # the module and function of each
    "compile": ("startup", "compilation"),
    "explain-adult": ("explaining", "adult"),
    "explain-yelp": ("explaining", "yelp"),
    "one-row": ("explaining", "one_row"),
    "tree-shap": ("explaining", "tree_shap"),
    "explain-long": ("scaling", "long"),
    "explain-wide": ("scaling", "wide"),
    "explain-classes": ("scaling", "many_classes"),
    "fit-wide": ("scaling", "fit_wide"),
    "fit-shops": ("scaling", "fit_shops"),
    "fit-adult": ("fitting", "adult"),
    "fit-yelp": ("fitting", "yelp"),
    "fit-10x": ("fitting", "tenfold"),
    "count": ("counting", "extensions"),
    "sample-adult": ("counting", "sample_adult"),
    "sample-yelp": ("counting", "sample_yelp"),
    "transformer": ("transformer", "epoch"),
    "cores": ("cores", "gains"),
    "stream": ("streaming", "million_rows"),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.speed", description=__doc__.splitlines()[0]
    )
    parser.add_argument(
        "comparisons", nargs="*", metavar="COMPARISON", help=f"default: {', '.join(COMPARISONS)}"
    )
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median")
    arguments = parser.parse_args()
    if unknown := set(arguments.comparisons) - set(COMPARISONS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}. Use {', '.join(COMPARISONS)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be 1 or more")

    limit_threads(1)
    os.environ.update(TRANSFORMERS_VERBOSITY="error", HF_HUB_DISABLE_PROGRESS_BARS="1")
    from benchmarks.data import MissingDataError
    from selor.errors import InputError

    for name in arguments.comparisons or COMPARISONS:
        module, function = COMPARISONS[name]
        compare = getattr(importlib.import_module(f"benchmarks.speed.{module}"), function)
        print(name, flush=True)
        try:
            for line in compare(arguments.repeats):
                print(f"  {line}", flush=True)
        except (MissingDataError, InputError) as error:  # absent data, or an absent extra
            print(f"  skipped; {error}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
