"""Field lanes for weights that are built in."""

from typing import Any, override

from amaranth.hdl import Array, Const, Module, Value, signed

from neurocomputer.hdl.fields import FieldLanes
from neurocomputer.hdl.logic import register
from neurocomputer.hdl.sizes import Sizes


class FixedLanes(FieldLanes):
    """The self terms S are constants."""

    def __init__(self, config: Sizes, self_terms: list[int]) -> None:
        self._constants = [Const(term, signed(config.self_bits)) for term in self_terms]
        super().__init__(config)

    @override
    def _self_terms(self, m: Module, platform: Any) -> list[Value]:
        lanes = self._config.lanes
        if self._config.groups == 1:
            return list(self._constants)
        return [
            register(m, Array(self._constants[lane::lanes])[self.decided_group], f"self{lane}")
            for lane in range(lanes)
        ]
