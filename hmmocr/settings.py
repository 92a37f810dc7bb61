"""Every choice in training, with its default. Each is a command option, a TOML key and a Python keyword."""

import difflib
import math
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from pathlib import Path
from typing import Any

from hmmocr.errors import UsageError
from hmmocr.files import PathLike, open_text

TOP_HITS, EXPORT_THRESHOLD = 100, 0.01

STEPS = ("contrast", "slope", "slant", "size", "width", "stroke")
ITEM_STEPS = ("box", "stretch")  # each takes the place of slope, slant and size


def _choice(default: str, choices: tuple[str, ...], about: str) -> Any:
    return field(default=default, metadata={"choices": choices, "about": about})


def _number(default: float | None, low: float, high: float, about: str, kind: type | None = None) -> Any:
    return field(default=default, metadata={"range": (low, high), "about": about, "kind": kind or type(default)})


def _by_emissions(gmm: float, network: float, low: float, high: float, about: str) -> Any:
    about = f"{about} Default: {gmm:g} for gmm, else {network:g}."
    rule = {"range": (low, high), "about": about, "kind": float, "gmm": gmm, "network": network}
    return field(default=None, metadata=rule)


@dataclass(frozen=True)
class Settings:
    emissions: str = _choice("cnn", ("cnn", "gmm", "mlp", "tandem"), "What scores the frames.")
    seed: int = _number(0, 0, 2**63, "The same seed and data give the same model.")

    normalize: tuple[str, ...] = field(
        default=("contrast", "slope", "slant", "size", "width"),
        metadata={"about": f"The steps of normalisation, among {','.join(STEPS + ITEM_STEPS)}; or none."},
    )
    columns_per_character: float = _number(10.5, 4, 400, "The mean width that writing is scaled to.")

    task: str = _choice("auto", ("auto", "transcription", "classification"), "Auto classifies items that repeat.")
    units: str = _choice("auto", ("auto", "letters", "words"), "What has an HMM. Auto takes words if each is frequent.")

    lengths: str = _choice("bakis", ("bakis", "fixed", "quantile"), "How a letter's states are counted.")
    states: int = _number(4, 1, 32, "States a letter, with fixed lengths.")
    bakis_fraction: float = _by_emissions(0.75, 0.62, 0.05, 1, "States for each frame of a letter's mean width.")
    quantile: float = _number(0.1, 0, 1, "The quantile of a letter's widths, with quantile lengths.")
    skip_cost: float = _by_emissions(10.0, 4.0, 0.5, math.inf, "Minus the log probability of skipping a state, or inf.")

    features: str = _choice("gradients", ("gradients", "pixels", "geometric"), "Of a GMM or an MLP.")
    frames: str = _choice("window", ("window", "graphemes"), "A GMM's frames: a sliding window, or pieces of letters.")
    projection: str = _choice("lda", ("lda", "pca"), "How the GMM's features are reduced.")
    dimensions: int = _number(32, 1, 400, "The most dimensions that the projection keeps.")
    mixtures: int = _number(16, 1, 1024, "The most Gaussians a state.")
    viterbi_passes: int = _number(2, 0, 100, "Viterbi passes once the mixtures are grown.")
    baum_welch_passes: int = _number(0, 0, 100, "Baum-Welch passes after those.")
    distorted_copies: int | None = _number(None, 0, 50, "Of each line, for the GMM. Default: by the data.", int)

    network: str = _choice("auto", ("auto", "small", "medium", "large"), "Its size; auto follows the data.")
    passes: float | None = _number(None, 0.01, 10_000, "Of the network over the lines. Default: by the data.", float)
    mmi_share: float = _number(0.9, 0, 1, "The share of those passes, at the end, that use lattice-free MMI.")
    learning_rate: float = _number(0.01, 1e-6, 1e6, "AdamW's highest.")
    weight_decay: float = _number(0.1, 0, 10, "AdamW's. A long run wants less.")
    dropout: float = _number(0.15, 0, 0.9, "In the layers along the line.")
    distortion: float = _number(1.0, 0, 3, "The strength of the random distortions in training.")

    lm_order: int = _number(6, 0, 12, "The order of the character n-gram; 0 for none.")
    word_order: int = _number(3, 0, 12, "The order of the word n-gram; 0 for none.")
    lm_weight: float | None = _number(None, 0.01, 1000, "Default: tuned.", float)
    insertion_bonus: float | None = _number(None, -100, 100, "For each character. Default: tuned.", float)
    beam: float = _by_emissions(7.0, 10.0, 0.1, 1000, "The width of the search, in the LM's natural-log units.")

    def __post_init__(self) -> None:
        for setting in fields(self):
            name, value, rule = setting.name, getattr(self, setting.name), setting.metadata
            if "choices" in rule and value not in rule["choices"]:
                raise UsageError(f"{name} must be one of {', '.join(rule['choices'])}, not {value!r}.")
            if value is None:
                value = rule.get("gmm" if self.emissions == "gmm" else "network")
            if "range" in rule and not (value is None and setting.default is None):
                object.__setattr__(self, name, _checked_number(name, value, rule["kind"], *rule["range"]))
        if self.frames == "graphemes" and self.emissions != "gmm":
            raise UsageError("Frames that are graphemes need gmm emissions.")
        if self.units == "words" and self.task == "transcription":
            raise UsageError("Units that are words make a classifier, so the task cannot be transcription.")
        object.__setattr__(self, "normalize", _checked_steps(self.normalize))


def chosen_settings(config: PathLike | None, **chosen: Any) -> dict[str, Any]:
    """Those of a TOML file, overridden by those of `chosen` that are not None."""
    values = {} if config is None else {key.replace("-", "_"): own for key, own in read_toml(Path(config)).items()}
    for given, where in (values, f"{config}: "), (chosen, ""):
        check_names(given, [setting.name for setting in fields(Settings)], where)
    return values | {name: value for name, value in chosen.items() if value is not None}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with open_text(path) as file:
            return tomllib.loads(file.read())
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None


def check_names(given: Iterable[str], known: Sequence[str], where: str) -> None:
    for name in given:
        if name not in known:
            hint = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, known, 1))
            raise UsageError(f"{where}{name} is not a setting.{hint}")


def _checked_number(name: str, value: Any, kind: type, low: float, high: float) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and kind(value) == value):
        what = "a whole number" if kind is int else "a number"
        raise UsageError(f"{name} must be {what} from {low:g} to {high:g}, not {value!r}.")
    return kind(value)


def _checked_steps(steps: Any) -> tuple[str, ...]:
    names = steps if isinstance(steps, list | tuple | set) else str(steps).replace(",", " ").split()
    for name in names:
        if name not in (*STEPS, *ITEM_STEPS, "none"):
            raise UsageError(f"normalize takes {', '.join(STEPS + ITEM_STEPS)} or none, not {name!r}.")
    return tuple(step for step in STEPS + ITEM_STEPS if step in names)
