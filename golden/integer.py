"""The integer model: the specification that the RTL equals in every bit.

Each rule is a short sequence of the same few operations, as it is in the chip's sequencer.
"""

from typing import Any, override

import numpy as np
from numpy.typing import NDArray

from neurocomputer.golden.arithmetic import (
    Vector,
    WeightMatrix,
    half,
    normaliser,
    saturate,
    scale,
    shift_right,
)
from neurocomputer.golden.backend import Patterns, unlearning_registers
from neurocomputer.golden.commands import Loading, Register, desaturation_code
from neurocomputer.golden.config import Config
from neurocomputer.golden.formats import (
    DEEP_GAIN,
    DEEP_GAIN_SHIFT,
    DESATURATION_ONE,
    FREE_BITS,
    REPROJECTIONS,
    UNLEARNING_STEPS_PER_PATTERN,
)
from neurocomputer.golden.model import Model
from neurocomputer.golden.randomness import Purpose, random_bits, random_bytes
from neurocomputer.golden.recall import Network


class IntegerModel(Model):
    def __init__(self, config: Config) -> None:
        self.formats = config.formats
        self.matrix = WeightMatrix(config.formats)
        super().__init__(config)

    @override
    def _learn(self, pattern: Patterns) -> bool:
        v = pattern.astype(np.int64)
        if self.rule == "hebb":
            of_row, of_column = self.formats.hebb_factors
            self.matrix.add_outer(v * of_row, v * of_column, *self._next_dither())
            return True
        residual = self._residual(pattern)
        energy = int(residual @ residual)
        if energy < self.formats.known_energy(self.rule):
            return False
        match self.rule:
            case "projection":
                return self._project(v, residual, energy)
            case "stream":
                self._stream(v, residual, energy)
            case _:
                rate = v * self.formats.widrow_hoff_rate
                self.matrix.add_outer(residual, rate, *self._next_dither())
        return True

    def _project(self, v: Vector, residual: Vector, energy: int) -> bool:
        """Greville's step, C += u u^T with u = e / |e|.

        A small e is largely rounding error, which lies in the span, and normalising blows it up.
        Projecting u again removes it. Then v.u is the true |e|.
        """
        formats = self.formats
        unit = self._normalise(residual, energy)
        if energy < formats.clean_energy:
            for _ in range(REPROJECTIONS):
                residual = saturate(unit + self.matrix.negated_product(unit), formats.vector_max)
                energy = int(residual @ residual)
                unit = self._normalise(residual, energy)
                if energy >= formats.settled_energy:
                    break
            if self._overlap(v, unit) < formats.novel_overlap:
                return False
        self._raise_rank()
        self.matrix.add_outer(unit, unit, *self._next_dither())
        return True

    def _stream(self, v: Vector, residual: Vector, energy: int) -> None:
        """Fade, the diagonal three times as fast, and add e e^T / max(v.e, e.e)."""
        unit = self._normalise(residual, max(energy, self._overlap(v, residual)))
        self.matrix.fade(self.registers[Register.FADING], *self._next_dither())
        self.matrix.fade_diagonal(2 * self.registers[Register.FADING], *self._next_dither())
        self.matrix.add_outer(unit, unit, *self._next_dither())

    def unlearn(self, steps: int, strength: float | None, seed: int) -> int:
        self.registers |= unlearning_registers(self.config.neurons, strength, seed)
        return self.run_unlearning(steps)

    def run_unlearning(self, steps: int) -> int:
        """C -= h h^T / (2 max(M, s.h)) with h = C s, until rounding noise would undo the gain.

        The weights shrink, so they are doubled whenever the largest, which is on the diagonal,
        falls below half of full scale. NOISE is the variance that rounding has added, times the
        square of min(M, N), which bounds the rank.
        """
        formats, registers = self.formats, self.registers
        count = registers[Register.COUNT] & 0xFFFF
        least = registers[Register.STRENGTH] or count * formats.neurons
        noise = registers[Register.NOISE_HIGH] << 32 | registers[Register.NOISE_LOW]
        taken = 0
        while taken < steps and registers[Register.STEPS] < UNLEARNING_STEPS_PER_PATTERN * count:
            floor, diagonal = least << registers[Register.EXPONENT], self.matrix.diagonal()
            if floor >> formats.floor_bits or 4 * noise >= int(diagonal @ diagonal):
                break
            if diagonal.max() < formats.weight_one // 2:
                self.matrix.fade(-formats.vector_one, *self._next_dither())
                registers[Register.EXPONENT] += 1
                noise *= 4
            else:
                self._unlearn_once(shift_right(floor, formats.floor_shift))
                registers[Register.STEPS] += 1
                noise += min(count, formats.neurons) ** 2
                taken += 1
        registers[Register.NOISE_HIGH], registers[Register.NOISE_LOW] = divmod(noise, 1 << 32)
        self.weights_changed()
        return taken

    def _unlearn_once(self, least_energy: int) -> None:
        formats = self.formats
        key = self.registers[Register.SEED] ^ self.registers[Register.STEPS]
        s = np.where(random_bits(Purpose.UNLEARNING, key, formats.neurons), 1, -1)
        h = self._narrow(self.matrix.fields(s), formats.unlearning_shift)
        unit = self._normalise(h, max(least_energy, self._overlap(s, h) >> 2))
        self.matrix.add_outer(unit, -unit, *self._next_dither())

    def write_column(self, index: int, column: Vector) -> None:
        """Replace one column. A projector's rank is its trace, so RANK follows the weights."""
        self.matrix.columns[index] = column
        self.weights_changed()
        if self.registers[Register.LOADING]:
            self.registers[Register.LOADING] |= Loading.COLUMN_WRITTEN.value
        if self.rule == "projection":
            trace, one = int(self.matrix.diagonal().sum()), self.formats.weight_one
            self.registers[Register.RANK] = max(trace + one // 2, 0) // one

    def _residual(self, pattern: Patterns) -> Vector:
        """e = v - C v."""
        exact = pattern.astype(np.int64) * self.formats.weight_one - self.matrix.fields(pattern)
        return self._narrow(exact, self.formats.residual_shift)

    def _narrow(self, exact: Vector, shift: int) -> Vector:
        narrow: Vector = saturate(shift_right(exact + half(shift), shift), self.formats.vector_max)
        return narrow

    def _overlap(self, state: Vector, vector: Vector) -> int:
        return int(state @ vector) * self.formats.residual_one

    def _normalise(self, vector: Vector, energy: int) -> Vector:
        return scale(self.formats, vector, *normaliser(self.formats, energy))

    def _next_dither(self) -> tuple[NDArray[np.uint8], int]:
        updates = self.registers[Register.UPDATES]
        self.registers[Register.UPDATES] = (updates + 1) % (1 << 32)
        return random_bytes(Purpose.DITHER, updates, self.formats.neurons), updates & 1

    @override
    def _desaturate(self, desaturation: float) -> Network:
        formats, diagonal = self.formats, self.matrix.diagonal()
        removed = desaturation_code(desaturation) - DESATURATION_ONE
        self_terms = scale(formats, diagonal, removed, DESATURATION_ONE.bit_length() - 1)
        # float32 is twice as quick, and as exact while no sum can pass 2^24.
        reach = np.abs(self.matrix.columns).sum(0).max() + 3 * formats.weight_one
        columns = self.matrix.columns.astype(np.float32 if reach < 2**24 else np.float64)
        np.fill_diagonal(columns, diagonal + self_terms)
        return Network(
            columns=columns,
            self_terms=self_terms.astype(columns.dtype),
            one=formats.weight_one,
            tolerance=0,
            free=diagonal >= formats.weight_one - (formats.weight_one >> FREE_BITS),
            negated_product=self.matrix.negated_product,
            amplify=_amplify,
            vector_max=formats.vector_max,
        )

    @override
    def _read_weights(self) -> NDArray[np.int32]:
        return self.matrix.columns.T.astype(np.int32, order="C")

    @override
    def _write_weights(self, weights: NDArray[Any] | int) -> None:
        self.matrix.columns.T[...] = weights


def _amplify(vector: Vector) -> Vector:
    return vector * DEEP_GAIN + half(DEEP_GAIN_SHIFT) >> DEEP_GAIN_SHIFT
