"""Running an experiment, and writing its tables and plots."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import fmean, stdev

from hmmocr.evaluation.comparison import Comparison, System
from hmmocr.evaluation.error_rates import Normalization
from hmmocr.evaluation.plots import curves_plot, rates_plot
from hmmocr.evaluation.report import write_comparison
from hmmocr.evaluation.tables import json_lines, summary
from hmmocr.experiments.plan import Plan
from hmmocr.experiments.runs import Run, Runner
from hmmocr.experiments.splits import splits_of
from hmmocr.files import PathLike, check_output, replacing
from hmmocr.progress import Progress, log, part, silent
from hmmocr.text.words import split_words


def experiment(
    file: PathLike,
    out: PathLike | None = None,
    *,
    device: str = "cpu",
    jobs: int | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Run what a TOML file asks for and is not yet done. The folder `out` is by default named as the file is."""
    plan, folder = Plan.read(Path(file)), Path(f"{Path(file).with_suffix('')}-results" if out is None else out)
    normalization = Normalization(**plan.evaluation)
    check_output(folder / "results.jsonl")
    splits, runs = splits_of(plan, folder / "splits.json"), defaultdict[str, list[Run]](list)
    n_done, n_runs = 0, len(splits) * len(plan.seeds) * len(plan.systems)
    for (fold, split), seed in product(enumerate(splits), plan.seeds):
        runner = Runner(folder / "runs", split, fold, seed, device, jobs)
        for name, options in plan.systems.items():
            log.info(f"{name}: fold {fold + 1}, seed {seed}.")
            runs[name].append(runner.run(name, options, part(progress, n_done / n_runs, (n_done + 1) / n_runs)))
            n_done += 1
    # With several folds, each has a vocabulary of its own.
    words = {normalization(word) for page in splits[0].train for word in split_words(page.text or "")}
    systems = [_pooled(name, own, normalization) for name, own in runs.items()]
    _write(comparison := Comparison(systems, None if splits[1:] else words.__contains__), folder)
    return comparison


def _pooled(name: str, runs: list[Run], normalization: Normalization) -> System:
    facts = {
        column: "; ".join(dict.fromkeys(run.facts[key] for run in runs))
        for column, key in (("pretraining", "pretraining"), ("LM", "lm"))
    }
    if all(run.facts.get("training_s") for run in runs):
        facts["CPU s"] = f"{fmean(run.facts['training_s'] for run in runs):.0f}"
    if runs[1:]:
        rates = [System(name, run.pairs, normalization).rates.cer for run in runs]
        facts |= {"runs": str(len(runs)), "SD of CER": f"{stdev(rates):.2f}"}
    warnings = list(dict.fromkeys(warning for run in runs for warning in run.facts["warnings"]))
    for warning in warnings:
        log.warning(f"{name}: {warning}")
    return System(name, [pair for run in runs for pair in run.pairs], normalization, warnings, facts)


def _write(comparison: Comparison, folder: Path) -> None:
    table = summary(comparison)
    costs = {
        own.name: ([float(own.facts["CPU s"])], [own.rates.cer]) for own in comparison.systems if "CPU s" in own.facts
    }
    plots = (
        [curves_plot(costs, marker="o", xlabel="CPU seconds of training", ylabel="CER, %", ylim=(0, None))]
        if costs
        else []
    )
    files = {
        "results.md": table.spelled("markdown").encode(),
        "results.tex": table.spelled("latex").encode(),
        "results.jsonl": json_lines(list(map(comparison.plain, comparison.systems))).encode(),
        **dict(zip(("rates.svg", "time.svg"), (rates_plot(comparison), *plots), strict=False)),
    }
    for name, content in files.items():
        with replacing(folder / name, binary=True) as file:
            file.write(content)
    write_comparison(comparison, folder / "report.html", plots)
