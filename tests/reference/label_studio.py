"""Sends a tagger's answers through a real Label Studio on loopback, and reads each of its exports back.

python tests/reference/label_studio.py target/release/nomolab TAGGER TEXT_FILE...

It needs `pip install label-studio`, and starts a server of its own in a temporary folder.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import requests

CONFIG = '<View><Labels name="label" toName="text">{}</Labels><Text name="text" value="$text"/></View>'


@contextmanager
def label_studio(folder: Path) -> Iterator[Callable[..., requests.Response]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port, token = probe.getsockname()[1], secrets.token_hex(20)
    command = [Path(sys.executable).with_name("label-studio"), "start", "--no-browser", "--data-dir", folder]
    command += ["--internal-host", "127.0.0.1", "--port", str(port), "--enable-legacy-api-token"]
    command += ["--username", "user@example.org", "--password", token, "--user-token", token]
    quiet = {"COLLECT_ANALYTICS": "0", "LATEST_VERSION_CHECK": "0", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
    with open(folder / "log", "w") as log:
        server = subprocess.Popen(command, env=os.environ | quiet, stdout=log, stderr=log)

    def call(method: str, path: str, **options: object) -> requests.Response:
        headers = {"Authorization": f"Token {token}"}
        reply = requests.request(method, f"http://127.0.0.1:{port}/api/{path}", headers=headers, timeout=99, **options)
        assert reply.ok, reply.text
        return reply

    try:
        while "Starting development server" not in (folder / "log").read_text():
            assert server.poll() is None, (folder / "log").read_text()
            time.sleep(1)
        time.sleep(2)
        yield call
    finally:
        server.terminate()


def main() -> None:
    binary, model, *texts = sys.argv[1:]

    def nomolab(*words: str | Path) -> str:
        return subprocess.run([binary, *words], check=True, stdout=subprocess.PIPE, text=True).stdout

    def entities(path: Path) -> list[tuple[str, str]]:
        """By their letters alone, since the CoNLL export cuts words in its own way."""
        nomolab("data", "convert", path, f"{path}.spans.jsonl", "--to", "spans")
        records = map(json.loads, Path(f"{path}.spans.jsonl").read_text().splitlines())
        return sorted((it["label"], "".join(it["text"].split())) for record in records for it in record["entities"])

    with tempfile.TemporaryDirectory() as name, label_studio(folder := Path(name)) as call:
        (folder / "tagged.jsonl").write_text(nomolab("tag", *texts, "--model", model, "--json"))
        nomolab("tag", *texts, "--model", model, "--out", folder / "tasks.json")
        expected = entities(folder / "tagged.jsonl")
        labels = "".join(f'<Label value="{label}"/>' for label in {label for label, _ in expected})
        project = call("POST", "projects/", json={"title": "trip", "label_config": CONFIG.format(labels)}).json()["id"]
        with open(folder / "tasks.json", "rb") as tasks:
            assert call("POST", f"projects/{project}/import", files={"file": tasks}).json()["prediction_count"]
        everything = {"selectedItems": {"all": True, "excluded": []}, "model_version": "nomolab"}
        call("POST", f"dm/actions?id=predictions_to_annotations&project={project}", json=everything)
        for kind, ending in [("JSON", "json"), ("JSON_MIN", "json"), ("CSV", "csv"), ("CONLL2003", "conll")]:
            path = folder / f"{kind}.{ending}"
            path.write_bytes(call("GET", f"projects/{project}/export?exportType={kind}").content)
            assert not zipfile.is_zipfile(path)
            found = entities(path)
            print(f"{kind}: {len(found)} entities of {len(expected)}; the same: {found == expected}")
            assert found == expected or kind == "CONLL2003" and len(found) > 0.95 * len(expected)


if __name__ == "__main__":
    main()
