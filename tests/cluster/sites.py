"""A throwaway SLURM, and runs of knnexp on it."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PROMPT = ["--slurm-init-seconds-before-status-checks=1", "--latency-wait=3"]
# Notes each call in the working folder, and makes it.
RECORDER = '#!/bin/sh\necho "$*" >>{name}.calls\nexec {program} "$@"\n'
# At d = 13 it fails. At d = 128 it waits while the file `hold` exists, and at 129 takes 2 GB too.
PROBLEM = """
import time
from pathlib import Path

def switch(question):  # A string that named the file itself would make it an input.
    return Path(question.rstrip("?"))

def problem(rng, n, d):
    assert n <= 5 or d != 13, "unlucky"
    while n > 5 and d >= 128 and switch("hold?").exists():
        Path(f"holding{d}").touch()
        ballast = b"x" * (2 * 10**9 if d == 129 else 0)
        time.sleep(5 if ballast else 0.1)
    x = rng.random((n, d))
    return x, x[:, 0]
"""


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.env = os.environ | {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
        }
        for name in ("sbatch", "sacct"):
            recorder = folder / "bin" / name
            recorder.write_text(RECORDER.format(name=name, program=shutil.which(name)))
            recorder.chmod(0o755)

    def ask(self, *command):
        return subprocess.check_output(command, env=self.env, cwd=self.folder, text=True).strip()

    def _rows(self, folder, names, *command):
        rows = (line.split("|") for line in self.ask(*command).splitlines())
        return [dict(zip(names, row, strict=True)) for place, *row in rows if place == str(folder)]

    def queue(self, folder):
        """The jobs from this folder that the controller knows."""
        names = ("number", "state", "reason", "comment")
        return self._rows(folder, names, "squeue", "-h", "-t", "all", "-o", "%Z|%i|%T|%r|%k")

    def history(self, folder):
        """All the jobs from this folder, from accounting."""
        names = ("state", "partition", "cpus", "memory", "minutes", "comment")
        fields = "WorkDir,State,Partition,ReqCPUS,ReqMem,TimelimitRaw,Comment"
        return self._rows(folder, names, "sacct", "-nPX", "-S", "now-1days", "-o", fields)

    @contextmanager
    def start(self, folder, command, env=None, **options):
        run = Run(folder, command, self.env | (env or {}), **options)
        try:
            yield run
        finally:
            run.signal(signal.SIGKILL)
            run.process.wait()

    def knnexp(self, folder, studies, *arguments, env=None):
        """`knnexp run --profile slurm`, up to the jobs of these studies and their cells."""
        (folder / "own.py").write_text(PROBLEM)
        (folder / "a.yaml").write_text(yaml.safe_dump({"studies": studies}))
        cells = [f"results/cells/{study}.csv" for study in studies]
        command = ["knnexp", "run", "a.yaml", *cells, "--profile", "slurm", *PROMPT, *arguments]
        return self.start(folder, [sys.executable, "-m", *command], env)


class Run:
    def __init__(self, folder, command, env, cpus=None):
        def prepare():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background job ignores it.
            os.sched_setaffinity(0, cpus or os.sched_getaffinity(0))

        self.folder = folder
        with (folder / "output.txt").open("w") as file:
            streams = {"stdout": file, "stderr": file}
            self.process = subprocess.Popen(
                command, cwd=folder, env=env, start_new_session=True, preexec_fn=prepare, **streams
            )

    @property
    def output(self):
        return (self.folder / "output.txt").read_text()

    @property
    def log(self):
        return "".join(file.read_text() for file in self.folder.glob(".snakemake/log/*"))

    def calls(self, program):
        record = self.folder / f"{program}.calls"
        return record.read_text().splitlines() if record.exists() else []

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def wait_until(self, condition):
        deadline = time.monotonic() + 300
        while not (found := condition()):
            assert self.process.poll() is None and time.monotonic() < deadline, self.output
            time.sleep(0.3)
        return found

    def succeeds(self):
        assert self.process.wait(1800) == 0, self.output

    def errors(self):
        """Of a run that fails: the text of each."""
        assert self.process.wait(300) != 0 and "Traceback" not in self.output, self.output
        return f"\n{self.output}".split("\nError: ")[1:]


@contextmanager
def site(*options):
    folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))  # Sockets need a short path.
    script = HERE / "cluster.sh"
    subprocess.run([script, "start", folder, *options], check=True, stdout=subprocess.DEVNULL)
    try:
        yield Site(folder)
    finally:
        subprocess.run([script, "stop", folder], check=True)
        shutil.rmtree(folder)
