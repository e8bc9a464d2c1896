"""Where each result lies. results/README.md is the user's map of the same."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Paths:
    """Paths under `root`. Without a root, they are the names in the manifest and the report."""

    root: str = ""

    def at(self, *parts: str) -> str:
        return "/".join(filter(None, [self.root, *parts]))

    def cells(self, study: str) -> str:
        return self.at("cells", f"{study}.csv")

    def table(self, name: str, kind: str = "csv") -> str:
        """A study's further tables are named STUDY/PART."""
        return self.at("tables", f"{name}.{kind}")

    def findings(self, study: str) -> str:
        return self.table(f"{study}/findings", "txt")

    def check(self, study: str) -> str:
        return self.at("checks", f"{study}.json")

    def figure(self, name: str, kind: str) -> str:
        return self.at("figures", f"{name}.{kind}")

    def caption(self, figure: str, kind: str = "txt") -> str:
        return self.at("captions", f"{figure}.{kind}")

    def preview(self, figure: str) -> str:
        return self.at("previews", f"{figure}.svg")

    def screens(self, figure: str) -> str:
        """The figure as the report shows it, on each size of screen."""
        return self.at("previews", f"{figure}.json")

    def report(self) -> str:
        return self.at("report.html")

    def wording_form(self) -> str:
        return self.at("wording.yaml")

    def manifest(self, suffix: str = "") -> str:
        return self.at(f"manifest{suffix}.json")

    def is_recorded(self, file: str) -> bool:
        """Whether this file is the manifest, or is of a kind that the manifest records."""
        recorded = (*map(self.at, ("cells", "tables", "figures")), self.manifest())
        return any(map(Path(file).is_relative_to, recorded))

    # What one step hands to the next.

    def jobs(self, study: str) -> str:
        return self.at("jobs", study)

    def statistics(self, study: str, job: str) -> str:
        return f"{self.jobs(study)}/{job}.json"

    def arrays(self, study: str) -> str:
        return f"{self.jobs(study)}/data/arrays.npz"

    def facts(self, study: str) -> str:
        return f"{self.jobs(study)}/data/facts.json"

    def wording(self, kind: str, name: str) -> str:
        """The labels and sentences of one figure or table."""
        return self.at(".wording", kind, f"{name}.json")

    def config(self, study: str) -> str:
        return self.at("configs", f"{study}.yaml")

    def frozen_config(self) -> str:
        return self.at(".config.json")

    def lock(self) -> str:
        return self.at(".lock")

    # These mirror the rules.

    def seal(self, *job: str) -> str:
        return self.at(".seals", *job)

    def log(self, *job: str) -> str:
        return self.at("logs", *job) + ".log"

    def benchmark(self, *job: str) -> str:
        return self.at("benchmarks", *job) + ".tsv"


NAMES = Paths()
