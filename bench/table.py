"""Compares tools within one run, and prints the figures beside their targets."""

import statistics
from collections.abc import Callable, Collection

Figures = dict[str, float]


class Table:
    """Prints each row as soon as it is measured."""

    def __init__(self, tools: list[str]) -> None:
        self.tools = [tool for tool in tools if tool != "none"]
        self.missed = 0
        print(f"{'':44}" + "".join(f"{tool:>10}" for tool in self.tools) + "  target")

    def row(self, title: str, figures: Figures, target: str = "", met: bool = True) -> None:
        cells = "".join(f"{figures[tool]:10.1f}" if tool in figures else f"{'':10}" for tool in self.tools)
        self.missed += not met
        print(f"{title:44}{cells}  {target}{(': met' if met else ': MISSED') if target else ''}", flush=True)

    def ratios(self, title: str, figures: Figures, limits: Figures) -> None:
        """Holds Strait to a multiple of each peer that is installed."""
        ratios = {peer: figures["Strait"] / figures[peer] for peer in limits if peer in figures}
        target = ", ".join(
            f"{ratio:.2f} x {peer} (at most {limits[peer]:.2f})" for peer, ratio in ratios.items()
        )
        self.row(
            title, figures, target, all(figures["Strait"] <= limits[peer] * figures[peer] for peer in ratios)
        )

    def limit(self, title: str, figures: Figures, most: float) -> None:
        self.row(title, figures, f"at most {most:g}", figures["Strait"] <= most)


def added(tools: Collection[str], rounds: int, measure: Callable[[str], float]) -> Figures:
    """Each tool's median less the median without a tool. They take turns, so that drift hits all alike."""
    samples = [{tool: measure(tool) for tool in tools} for _ in range(rounds)]
    medians = {tool: statistics.median(sample[tool] for sample in samples) for tool in tools}
    return {tool: median - medians["none"] for tool, median in medians.items()}
