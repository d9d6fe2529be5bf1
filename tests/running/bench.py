"""A spec, its questions and a loopback server, with the ways that tests drive and inspect them."""

import json
import subprocess
import sys
import time
from collections import Counter

import harness

ONE_MODEL = '[[models]]\nid = "lab/a"'
TWO_MODELS = f'{ONE_MODEL}\n[[models]]\nid = "lab/b"'


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)


class Bench:
    def __init__(self, path, server):
        self.path, self.server, self.processes = path, server, []
        self.spec, self.folder = path / "spec.toml", path / "runs" / "spec"
        self.log, self.output = self.folder / "log.jsonl", path / "output.txt"

    def questions(self, numbers, truth=50):
        rows = [f"q{i},set{i % 2},What share of group <{i}> agrees?,percent,{truth}" for i in numbers]
        (self.path / "q.csv").write_text(
            "\n".join(["id,dataset,question,kind,truth", *rows]), encoding="utf-8"
        )

    def write(self, questions=None, *, top="", models=ONE_MODEL, provider="", url=None):
        if questions is not None:
            self.questions(range(questions))
        self.spec.write_text(
            f'{top}\n[[questions]]\nfile = "q.csv"\n{models}\n'
            f'[providers.lab]\nbase_url = "{url or self.server.url}"\n{provider}\n',
            encoding="utf-8",
        )

    def run(self, **options):
        return harness.run(self.spec, **{"progress": False, **options}).progress

    def start(self, *arguments, **options):
        with self.output.open("ab") as output:
            command = [sys.executable, "-m", "harness", "run", "spec.toml", "--no-report", *arguments]
            options = {"stdout": output, "stderr": output, **options}
            self.processes.append(subprocess.Popen(command, cwd=self.path, **options))
        return self.processes[-1]

    def printed(self):
        text = self.output.read_text(encoding="utf-8")
        assert "Traceback" not in text, text
        return text

    def table(self):
        return harness.load_answers(self.folder).table

    def requests(self):
        return self.server.counts()["requests"]

    def events(self, kind):
        """Read with the standard library, as another program would."""
        found = []
        for line in self.log.read_bytes().split(b"\n") if self.log.exists() else ():
            try:
                found.append(json.loads(line))
            except ValueError:
                continue
        return [event for event in found if event["type"] == kind]

    def paid_twice(self):
        paid = Counter((c["model"], str(c["messages"])) for c in self.server.calls() if c["fault"] == "ok")
        return paid.total() - len(paid)

    def assert_answered_once(self, calls):
        answers = Counter((event["call"]["key"], event["call"]["repeat"]) for event in self.events("answer"))
        assert (len(answers), answers.total()) == (calls, calls)
        assert self.table()["outcome"].to_list() == ["ok"] * calls
