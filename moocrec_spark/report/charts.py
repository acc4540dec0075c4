"""Chart geometry for the SVG macros. Positions are percentages, so a chart fits any width without scaling its text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from moocrec_spark.core.metrics import Estimate
from moocrec_spark.report.words import interval

DATE_STEPS = 4


@dataclass(frozen=True)
class Axis:
    """How to draw an axis."""

    label: str
    style: str = ",g"
    """The format specification for tick labels."""
    zero: bool = False
    """Include zero."""
    whole: bool = False
    """Put ticks only on integers."""
    log: bool = False
    dates: bool = False
    """The values are days since 1970."""
    steps: int = 6
    """A linear axis is divided into about this many intervals at most."""

    def ticks(self, values: np.ndarray) -> list[float]:
        """At least two round numbers; the first and the last enclose the values."""
        low, high = min(values.min(), 0 if self.zero else np.inf), values.max()
        if self.dates:
            days = max(math.ceil((high - low) / DATE_STEPS), 1)
            return [low + days * i for i in range(max(math.ceil((high - low) / days), 1) + 1)]
        if self.log:
            powers = [10.0**power for power in range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)]
            return powers if len(powers) > 1 and high == powers[-1] else [*powers, _round_up(high, (3, 5, 10))]
        span = high - low if high - low > 1e-9 else abs(high) or 1
        step = max(_round_up(span / self.steps, (1, 2, 5, 10)), 1 if self.whole else 0)
        first = math.floor(low / step + 1e-6)
        return [step * i for i in range(first, max(math.ceil(high / step - 1e-6), first + 1) + 1)]

    def text(self, tick: float) -> str:
        if not self.dates:
            return format(tick, self.style)
        day = date(1970, 1, 1) + timedelta(days=float(tick))
        return f"{day.day} {day:%b}"


class Scale:
    """Maps data values to positions from 0 to 100 along an axis. `ticks` holds (position, label) pairs."""

    def __init__(self, axis: Axis, values: np.ndarray, downwards: bool = False) -> None:
        ticks = axis.ticks(values)
        self.label, self._warp = axis.label, np.log10 if axis.log else np.asarray
        self._ends, self._positions = self._warp([ticks[0], ticks[-1]]), (100, 0) if downwards else (0, 100)
        self.ticks = list(zip(self(ticks), map(axis.text, ticks), strict=True))

    def __call__(self, values: ArrayLike) -> list[float]:
        return np.interp(self._warp(np.asarray(values, float)), self._ends, self._positions).round(1).tolist()


class Series(NamedTuple):
    """Points to draw. `colour` is an index into the page's palette."""

    name: str
    x: ArrayLike
    y: ArrayLike
    colour: int = 0
    kind: str = "marked"
    """`line`, `dashed`, `marked` (a line with dots), `dots`, `cloud` (faint dots) or `chosen` (large dots)."""


class Chart:
    """Series on shared axes. A point with a missing value is left out, and a chart with no points is falsy."""

    def __init__(self, title: str, x: Axis, y: Axis, series: Sequence[Series]) -> None:
        self.title = title
        points = [np.array([one.x, one.y], float) for one in series]
        points = [pairs[:, np.isfinite(pairs).all(axis=0)] for pairs in points]
        drawn = [(one, pairs) for one, pairs in zip(series, points, strict=True) if pairs.size]
        across, up = np.hstack([pairs for _, pairs in drawn] or [np.ones((2, 1))])
        self.x, self.y = Scale(x, across), Scale(y, up, downwards=True)
        self.series = [
            (one, [f"{left:g} {top:g}" for left, top in zip(self.x(pairs[0]), self.y(pairs[1]), strict=True)])
            for one, pairs in drawn
        ]

    def __bool__(self) -> bool:
        return bool(self.series)


class Bar(NamedTuple):
    estimate: Estimate
    muted: bool = False


class Row(NamedTuple):
    label: str
    note: str
    bars: list[Bar]


class Bars:
    """A horizontal bar chart: labelled rows of bars with their confidence intervals, on one scale from zero.

    The scale reaches at least `up_to`, so that several charts can share it. `ticks` holds (value, label) pairs.
    """

    def __init__(self, rows: Sequence[Row], style: str = ".3f", up_to: float = 0, axis: bool = True) -> None:
        self.rows, self._style = rows, style
        self.has_intervals = any(bar.estimate.low is not None for row in rows for bar in row.bars)
        longest, percentages = max(reach(rows), up_to), style.endswith("%")
        ticks = Axis("", zero=True, steps=5).ticks(np.array([longest])) if axis else []
        self.ticks = [(tick, f"{100 * tick:g}%" if percentages else f"{tick:g}") for tick in ticks]
        self._longest = max([longest, *ticks])

    def __bool__(self) -> bool:
        return bool(self.rows)

    def place(self, value: float) -> str:
        """A value's position as a CSS percentage."""
        return f"{100 * max(value, 0) / (self._longest or 1):.1f}%"

    def figure(self, bar: Bar) -> str:
        """A bar's value as text."""
        return format(bar.estimate.value, self._style)

    def interval(self, bar: Bar) -> str:
        return interval(bar.estimate, self._style)


def reach(rows: Sequence[Row]) -> float:
    """The furthest that any bar or interval goes."""
    return max((bar.estimate.high or bar.estimate.value for row in rows for bar in row.bars), default=0)


def plain_bars(values: dict[str, float], style: str) -> Bars:
    """A bar chart of labelled values with no intervals or axis, printed in the format `style`."""
    return Bars([Row(label, "", [Bar(Estimate(value))]) for label, value in values.items()], style, axis=False)


def _round_up(value: float, digits: tuple[int, ...]) -> float:
    """The smallest of `digits` times the value's power of ten that is at least `value`."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * digit for digit in digits if unit * digit >= value * (1 - 1e-9))
