"""What the suites of kernels.py share: running opscope, and printing ratios beside a target."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from program import Record, opscope, summary


@dataclass
class Bench:
    threads: int
    seconds: float
    isa: str | None
    batch: str | None
    prints_each: bool

    def run(self, *arguments: str) -> list[Record]:
        """The results that have a time. The cases of one run take turns."""
        own = ["--threads", str(self.threads), "--python", sys.executable]
        own += [] if "--max-time" in arguments else ["--max-time", str(self.seconds)]
        own += ["--isa", self.isa] if self.isa else []
        results: list[Record] = opscope("run", "cpu", *own, *arguments)["results"]
        return [result for result in results if result["median_us"]]

    def run_keys(self, keys: Iterable[str], *arguments: str) -> list[Record]:
        return self.run(*(word for key in keys for word in ("--shape", key)), *arguments)

    def show(self, title: str, ratios: dict[str, float], target: str) -> None:
        if self.prints_each:
            for name, ratio in ratios.items():
                print(f"    {name}: {ratio:.2f}")
        print(f"  {title}: {summary(list(ratios.values()))}; target: {target}", flush=True)


def case_of(result: Record) -> str:
    return f"{result['op']} {result['name']}"


def speed_over(results: list[Record], ours: str, same: Callable[[Record], str]) -> dict[str, float]:
    """For each of our results, the time of the fastest other one of the same problem over ours."""
    return {
        same(own): min(
            peer["median_us"]
            for peer in results
            if same(peer) == same(own) and peer["impl"] != ours
        )
        / own["median_us"]
        for own in results
        if own["impl"] == ours
    }


def typed_case_of(result: Record) -> str:
    return f"{case_of(result)} {result['dtype']}"


def share_of_limit(results: list[Record], ours: str) -> dict[str, float]:
    """A result that was disturbed has no share."""
    return {
        typed_case_of(result): result["roof_percent"] / 100
        for result in results
        if result["impl"] == ours and result["roof_percent"]
    }
