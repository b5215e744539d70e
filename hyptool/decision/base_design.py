"""What every design has, whatever its shape: one binary decision, a control chart, a plan in stages.

To add a kind of design:

1. Write a frozen dataclass that extends `BaseDesign`, with the JSON's names as its fields. If `sweep`
   can hold it while the laws vary, extend `HoldableDesign` instead.
2. Write a `Designer`. Give it to an entry of `CRITERIA` if the rule is new, or return it from
   `Model.designer` if a model designs the usual rules in its own way.
3. List its report, derivation and plot in `report/designs/kinds.py`, and its simulation in
   `pipelines/simulate/kinds.py`.

`design`, `sweep` and `solve` then work on it. Commands that need one binary decision refuse it by name.
"""

from dataclasses import Field, fields
from typing import TYPE_CHECKING, Any, ClassVar

from hyptool.errors import HyptoolError


class BaseDesign:
    """A designed rule and its figures. A subclass declares `rule`, `method` and `relative_error` itself."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    kind: ClassVar[str]  # chooses the report, the plot and the simulation

    if TYPE_CHECKING:

        @property
        def rule(self) -> str: ...
        @property
        def method(self) -> str: ...
        @property
        def relative_error(self) -> float: ...

    def figures(self) -> dict[str, float]:
        """Return by name the numbers that `sweep` tabulates and `solve` can aim at."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        del values["relative_error"]
        return {name: value for name, value in values.items() if isinstance(value, int | float)}

    def keys_ignored(self, problem: Any) -> list[str]:
        """Return keys of the `Problem` that this design did without, though its rule can read them."""
        return []

    def saved_keys(self) -> dict[str, Any]:
        """Return the keys that fix this rule in a saved spec. A key whose value is None is dropped."""
        raise HyptoolError(f"the rule {self.rule} cannot be saved. Use its spec instead.")
