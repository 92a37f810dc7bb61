import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hmmocr
from examples.make_lines import make_corpus
from tests import fake_cupy
from tests.pages import draw_page

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    make_corpus(folder, n_train=90, n_test=20)
    return folder


@pytest.fixture(scope="session")
def lines(corpus):
    return hmmocr.read(corpus / "train.tsv")


@pytest.fixture(scope="session")
def unseen(corpus):
    return hmmocr.read(corpus / "test.tsv")


@pytest.fixture(scope="session")
def gmm_path(corpus, lines):
    hmmocr.train(lines, corpus / "gmm.hmmocr", emissions="gmm", distorted_copies=2)
    return corpus / "gmm.hmmocr"


@pytest.fixture(scope="session")
def gmm(gmm_path):
    return hmmocr.load(gmm_path)


@pytest.fixture(scope="session")
def cnn(lines):
    return hmmocr.train(lines, start="scratch", passes=24)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the research corpora are not beside the checkout, in ../shared")
    return SHARED


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=pytest.mark.gpu)])
def cuda(request, monkeypatch):
    """The steps of `--device cuda`: under a stand-in for CuPy, and on a GPU where there is one."""
    from hmmocr.nn.devices import open_device

    if request.param == "stand-in":
        fake_cupy.stand_in(monkeypatch)
    try:
        return open_device("cuda")
    except hmmocr.HmmocrError as error:
        assert request.param == "gpu"
        pytest.skip(str(error))


@pytest.fixture
def run():
    """Run the real command."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "hmmocr", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def scan():
    """A page's pixels, and its lines."""
    return draw_page()


@pytest.fixture
def archive(tmp_path, corpus):
    """Six images of lines in two volumes, with the same names in both."""
    for number in range(6):
        path = tmp_path / "scans" / f"vol{number // 3 + 1}" / f"{number % 3}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(corpus / f"lines/test-{number:03}.png", path)
    return tmp_path / "scans"


@pytest.fixture(scope="session")
def schema_errors(shared):
    from lxml import etree

    folder = shared / "data" / "schemas"

    class Offline(etree.Resolver):
        def resolve(self, url, public_id, context):
            return self.resolve_filename(str(folder / "xlink/xlink.xsd"), context) if "xlink" in url else None

    def errors(path):
        parser, document = etree.XMLParser(), etree.parse(path)
        parser.resolvers.add(Offline())
        version = etree.QName(document.getroot()).namespace.rpartition("/")[2]
        file = folder / "alto/alto-4-2.xsd" if "ns-v" in version else next((folder / "page" / version).glob("*.xsd"))
        schema = etree.XMLSchema(etree.parse(file, parser))
        schema.validate(document)
        return sorted(error.message for error in schema.error_log)

    return errors


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-background-networking"])
