"""The sizes of the grids of panels, from coarse to fine, for each kind of step."""

from typing import NamedTuple


class Resolution(NamedTuple):
    """How fine a grid is."""

    nodes: int  # in each panel
    panels: int  # of equal width, before any is split
    breaks: int  # states at which the solution is not smooth, and on which panels end
    listed: int  # values that atoms reach from the start, and that are states of their own
    graded: int = 0  # ever narrower panels on each side of a first break


WITH_DENSITY = (
    Resolution(nodes=6, panels=5, breaks=8, listed=12, graded=1),
    Resolution(nodes=7, panels=8, breaks=14, listed=25, graded=2),
    Resolution(nodes=8, panels=13, breaks=24, listed=50, graded=4),
    Resolution(nodes=8, panels=26, breaks=48, listed=100, graded=6),
    Resolution(nodes=8, panels=60, breaks=90, listed=200, graded=8),
)
# If the step is nearly constant, the solution oscillates once for each step between the barriers.
OSCILLATING = Resolution(nodes=5, panels=150, breaks=250, listed=200, graded=8)
# Discrete steps make the solution piecewise constant, which many panels follow better than a high degree.
PIECEWISE_CONSTANT = (
    Resolution(nodes=3, panels=12, breaks=12, listed=30),
    Resolution(nodes=3, panels=22, breaks=30, listed=60),
    Resolution(nodes=3, panels=40, breaks=75, listed=120),
    Resolution(nodes=3, panels=70, breaks=190, listed=240),
    Resolution(nodes=3, panels=130, breaks=330, listed=300),
)
# A sum of discrete steps seldom gets past its listed values, so few panels will do.
SUMS_OF_ATOMS = (
    Resolution(nodes=3, panels=12, breaks=4, listed=200),
    Resolution(nodes=3, panels=18, breaks=8, listed=1200),
    Resolution(nodes=4, panels=26, breaks=12, listed=6000),
    Resolution(nodes=4, panels=40, breaks=20, listed=36_000),
    Resolution(nodes=4, panels=60, breaks=40, listed=220_000),
)
SUMS_OF_MOSTLY_ATOMS = (
    Resolution(nodes=3, panels=12, breaks=4, listed=1200),
    Resolution(nodes=3, panels=20, breaks=10, listed=2500),
    Resolution(nodes=3, panels=32, breaks=30, listed=5000),
    Resolution(nodes=3, panels=50, breaks=60, listed=8000),
)
