import subprocess
import sys

import pytest

from tests.pages import alto, save


@pytest.fixture
def export(tmp_path, scan):
    """The third line's text is wrong, and the last has none."""
    drawn = list(scan[1])
    drawn[2], drawn[-1] = drawn[2]._replace(text=drawn[2].text + " <img src=x>"), drawn[-1]._replace(text="")
    return save(tmp_path / "export", {"scan.png": scan[0], "scan.xml": alto(drawn)})


@pytest.fixture
def start(gmm_path):
    """Runs the real command, and gives its process and its address."""
    processes = []

    def start(*arguments, before="pass"):
        program = f"{before}\nfrom hmmocr.cli.app import main\nmain()"
        command = [sys.executable, "-c", program, "review", *map(str, arguments), "-m", gmm_path]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return processes[-1], processes[-1].stdout.readline().strip()

    yield start
    for process in processes:
        process.kill()
        process.communicate()
