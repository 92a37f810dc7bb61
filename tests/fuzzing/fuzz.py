"""Coverage-guided fuzzing, outside CI: pip install atheris; python -m tests.fuzzing.fuzz TARGET SECONDS

Each new kind of failure is saved in .cache/fuzzing/TARGET/findings. A hang or 2 GB of memory ends the run.
"""

import logging
import os
import sys
import traceback
import warnings
from pathlib import Path


def main(name, seconds):
    import atheris

    os.environ["NUMBA_BOUNDSCHECK"], os.environ["NUMBA_CACHE_DIR"] = "1", ".cache/fuzzing/numba"
    import hmmocr
    from tests.fuzzing import targets

    target, home = getattr(targets, name), Path(".cache/fuzzing", name)
    work, corpus, findings = (home / own for own in ("work", "corpus", "findings"))
    for folder in work, corpus, findings:
        folder.mkdir(parents=True, exist_ok=True)
    logging.disable()
    warnings.simplefilter("error", RuntimeWarning)

    def attempt(content):
        try:
            target(content, work)
        except hmmocr.HmmocrError:
            pass
        except Exception as error:
            error = error.args[0] if error.args and isinstance(error.args[0], Exception) else error
            last = ([own for own in traceback.extract_tb(error.__traceback__) if "/hmmocr/" in own.filename] or [None])[
                -1
            ]
            if not (path := findings / f"{type(error).__name__}-{last and last.name}").exists():
                path.write_bytes(content)
                print(f"FINDING {path.name}: {error!r:.150} at {last and last.lineno}: {content!r:.400}", flush=True)

    for number, seed in enumerate(targets.SEEDS[target]):
        (corpus / f"seed{number}").write_bytes(seed)
        attempt(seed)  # which imports and compiles what it needs
    for module in [
        own
        for key, own in sys.modules.items()
        if key.startswith(("hmmocr.formats", "hmmocr.lm.arpa", "hmmocr.model_check", "hmmocr.settings"))
    ]:
        for holder in (module, *(own for own in vars(module).values() if isinstance(own, type))):
            for function in vars(holder).values():
                if getattr(function, "__module__", "") == module.__name__ and hasattr(function, "__code__"):
                    atheris.instrument_func(function)
    options = f"-max_total_time={seconds}", "-timeout=60", "-rss_limit_mb=2000", "-max_len=2000"
    atheris.Setup([sys.argv[0], str(corpus), *options, f"-artifact_prefix={findings}/"], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
