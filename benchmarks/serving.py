"""Fifty clients that search a public `hmmocr serve` without a pause: python benchmarks/serving.py INDEX"""

import http.client
import random
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlsplit

from measuring import HMMOCR, manifest

import hmmocr

CLIENTS, QUERIES_EACH = 50, 20

texts = [own for page in hmmocr.read(manifest("iam", "train")) if (own := re.findall("[A-Za-z]{2,}", page.text))[2:]]


def ask(seed):
    """Seven in ten are running words, and the others phrases and prefixes."""
    rng, connection, replies = random.Random(seed), http.client.HTTPConnection(address.netloc), []
    for words in rng.sample(texts, QUERIES_EACH):
        query = rng.choices([rng.choice(words), " ".join(words[1:3]), max(words, key=len)[:4] + "*"], [14, 3, 3])[0]
        start = time.perf_counter()
        connection.request("GET", route + quote(query))
        (reply := connection.getresponse()).read()
        replies.append((1000 * (time.perf_counter() - start), reply.status))
    return replies


command = [HMMOCR, "serve", sys.argv[1], "--host", "127.0.0.1"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    address = urlsplit(server.stdout.readline().strip())
    for route in "/hits?ignore_case=1&ignore_accents=1&query=", "/iiif/2/search?q=":
        for n_clients in 1, CLIENTS:
            with ThreadPoolExecutor(n_clients) as clients:
                replies = [own for each in clients.map(ask, range(max(5, n_clients))) for own in each]
            ms, statuses = [own for own, _ in replies], dict(Counter(own for _, own in replies))
            spread = f"median {statistics.median(ms):.0f} ms, 99th percentile {statistics.quantiles(ms, n=100)[-1]:.0f}"
            print(f"{route}, {n_clients} at once: {spread}, statuses {statuses}", flush=True)
    server.terminate()
