"""Train PyLaia or kraken with its own commands, and read the test lines with it.

python engines.py pylaia|kraken ITS_BIN TRAIN VALID TEST FOLDER EPOCHS

It runs in hmmocr's environment. It prints the readings' path, for `hmmocr evaluate --hypotheses`. PyLaia also
leaves FOLDER/posteriors.ark, for `-m`.
"""

import subprocess
import sys
from pathlib import Path

import hmmocr


def pylaia(run, folder, epochs):
    listed = (
        row.split()[0] for own in ("train", "valid") for row in (folder / own / "syms.txt").open(encoding="utf-8")
    )
    (folder / "syms.txt").write_text("".join(f"{own} {at}\n" for at, own in enumerate(dict.fromkeys(listed))), "utf-8")
    common = "--common.train_path", folder, "--common.experiment_dirname", "experiment"
    run(
        "pylaia-htr-create-model", folder / "syms.txt", *common[:2], "--fixed_input_height", 128,
        "--crnn.cnn_num_features", "[12,24,48,48]", "--crnn.cnn_poolsize", "[2,2,0,2]",
        "--crnn.cnn_batchnorm", "[true,true,true,true]",
    )  # fmt: skip
    run(
        "pylaia-htr-train-ctc", folder / "syms.txt", f"[{folder / 'train/images'},{folder / 'valid/images'}]",
        folder / "train/lines.txt", folder / "valid/lines.txt", *common, "--trainer.max_epochs", epochs,
        "--train.augment_training", "true", "--train.early_stopping_patience", 80, "--data.batch_size", 8,
    )  # fmt: skip
    tested = folder / "test/ids.txt", "--img_dirs", f"[{folder / 'test/images'}]", *common
    run(
        "pylaia-htr-netout",
        *tested,
        "--netout.output_transform",
        "log_softmax",
        "--netout.matrix",
        folder / "posteriors.ark",
    )
    options = "--decode.convert_spaces", "true", "--decode.join_string", "", "--logging.to_stderr_level", "ERROR"
    (readings := folder / "readings.txt").write_text(
        run("pylaia-htr-decode-ctc", folder / "syms.txt", *tested, *options)
    )
    return readings


def kraken(run, folder, epochs):
    for split in "train", "valid":
        (folder / f"{split}.lst").write_text("".join(f"{own}\n" for own in sorted((folder / split).glob("*.png"))))
    run(
        "ketos", "-d", "cpu", "train", "-f", "path", "-t", folder / "train.lst", "-e", folder / "valid.lst",
        "-o", folder / "model", "--augment", "-q", "fixed", "-N", epochs,
    )  # fmt: skip
    model = max((folder / "model").glob("best*"), key=lambda own: own.stat().st_mtime)
    (readings := folder / "readings").mkdir(exist_ok=True)
    pairs = [
        part for own in sorted((folder / "test").glob("*.png")) for part in ("-i", own, readings / f"{own.stem}.txt")
    ]
    run("kraken", "-d", "cpu", *pairs, "ocr", "-s", "-m", model)
    return readings


def main(engine, programs, train, valid, test, folder, epochs):
    def run(program, *arguments):
        return subprocess.run(
            [Path(programs, program), *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    folder = Path(folder).resolve()
    for split, data in ("train", train), ("valid", valid), ("test", test):
        hmmocr.convert(data, folder / split, format=engine, overwrite=True)
    print({"pylaia": pylaia, "kraken": kraken}[engine](run, folder, epochs))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 8 else sys.exit(__doc__)
