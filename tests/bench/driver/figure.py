"""A measured figure, its peer from the same run, and its target."""

from dataclasses import dataclass
from typing import Any, Literal

Measure = Literal["value", "ratio", "advantage", "excess"]


def number(value: float) -> str:
    """Three significant digits, or a whole number with its thousands grouped."""
    if abs(value) >= 100 or value == int(value):
        return f"{round(value):,}"
    return f"{value:.{1 if abs(value) >= 10 else 2}f}"


@dataclass(frozen=True)
class Target:
    """How a figure is compared with its peer, and the bound on that, if there is one."""

    measure: Measure
    at_least: float | None = None
    at_most: float | None = None


@dataclass(frozen=True)
class Figure:
    title: str
    unit: str
    value: float
    peer: str | None = None
    peer_value: float | None = None
    target: Target = Target("ratio")

    @staticmethod
    def from_json(fields: dict[str, Any]) -> "Figure":
        target: Any = Target(**(fields.get("target") or {"measure": "ratio"}))
        return Figure(**(fields | {"target": target}))

    def compared(self) -> float | None:
        """The quantity that the target bounds. None if it needs a peer that was not measured."""
        if self.target.measure == "value":
            return self.value
        if self.peer_value is None:
            return None
        if self.target.measure == "excess":
            return self.value - self.peer_value
        if self.target.measure == "advantage":
            return self.peer_value / self.value if self.value > 0 else None
        return self.value / self.peer_value if self.peer_value > 0 else None

    def verdict(self) -> str:
        low, high, compared = self.target.at_least, self.target.at_most, self.compared()
        if low is None and high is None:
            return ""
        if compared is None:
            return "not measured"
        within = (low is None or compared >= low) and (high is None or compared <= high)
        return "met" if within else "missed"

    def cells(self) -> list[str]:
        """The title, the value, the peer, the comparison, the target and the verdict."""
        peer = self.peer or ""
        if self.peer_value is not None:
            peer += f": {self._quantity(self.peer_value)}"
        value = self._quantity(self.value)
        return [self.title, value, peer, self._comparison(), self._bound(), self.verdict()]

    def _quantity(self, value: float) -> str:
        return f"{number(value)}{'' if self.unit in ('', '%') else ' '}{self.unit}"

    def _measured(self, value: float) -> str:
        return {
            "value": self._quantity(value),
            "ratio": f"{number(value)}×",
            "advantage": f"{number(value)}× less",
            "excess": f"{'' if value < 0 else '+'}{self._quantity(value)}",
        }[self.target.measure]

    def _comparison(self) -> str:
        if self.target.measure == "value":
            return f"{number(self.value / self.peer_value)}×" if self.peer_value else ""
        compared = self.compared()
        return "" if compared is None else self._measured(compared)

    def _bound(self) -> str:
        if self.target.at_least is not None:
            return f"≥ {self._measured(self.target.at_least)}"
        if self.target.at_most == 0:
            return "none"
        return "" if self.target.at_most is None else f"≤ {self._measured(self.target.at_most)}"


def lost(title: str, events: float) -> Figure:
    return Figure(title, "lost", events, target=Target("value", at_most=0))
