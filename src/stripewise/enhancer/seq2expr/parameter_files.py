"""GEMSTAT's parameter files. Those of free flags and of bounds have the same layout."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stripewise.core.errors import InputError, quote
from stripewise.core.text import PathLike, read_lines

_VERSION_LINE = "#GSPAR1.6a"

# A value's key is its column and whose it is, such as ("binding", "bcd") or ("beta", 3).
Key = tuple[str, str | int]
Values = dict[Key, float]


@dataclass(frozen=True)
class Layout:
    """What a parameter file holds for one run."""

    factors: Sequence[str]
    pairs: Sequence[tuple[str, str]]
    has_repression: bool
    n_basal: int
    n_beta: int

    @property
    def columns(self) -> tuple[str, ...]:
        return ("binding", "activation", "repression")[: 2 + self.has_repression]

    def filled(self, **by_column: float) -> Values:
        """Every value of a column set to one number."""
        owners: dict[str, Sequence[str | int]] = {
            **dict.fromkeys(("binding", "activation", "repression", "theta"), self.factors),
            "cooperativity": [":".join(pair) for pair in self.pairs],
            "basal": range(self.n_basal),
            **dict.fromkeys(("pi", "beta"), range(self.n_beta)),
        }
        return {(column, owner): value for column, value in by_column.items() for owner in owners[column]}

    def format(self, values: Values) -> str:
        def line(column: str, owners: Sequence[str | int]) -> str:
            return "\t".join(f"{values[column, owner]:.6g}" for owner in owners)

        lines = [
            _VERSION_LINE,
            *("\t".join([name, *(line(column, [name]) for column in self.columns)]) for name in self.factors),
            f"basal_transcription = {line('basal', range(self.n_basal))}",
            *(line(column, range(self.n_beta)) for column in ("pi", "beta")),
            *("\t".join([*pair, line("cooperativity", [":".join(pair)])]) for pair in self.pairs),
            line("theta", self.factors),
        ]
        return "\n".join(lines) + "\n"

    def read(self, path: PathLike, notes: list[str]) -> Values:
        """Read version 1.6a, the older layout without its first line, or GEMSTAT-GL's without pi and beta."""
        return _Reader(self, path, notes).values

    def read_free(self, path: PathLike, roles: Mapping[str, str], notes: list[str]) -> Values:
        """1 for a free parameter and 0 for a fixed one. GEMSTAT-GL's file is a bare list of them."""
        flags = "".join(read_lines(path)).split()
        if not set(flags) <= {"0", "1"}:
            return self.read(path, notes)
        keys = [*self.filled(binding=0, cooperativity=0)]
        for column, role in (("activation", "activator"), ("repression", "repressor")):
            keys += [(column, name) for name in self.factors if roles[name] in (role, "both")]
        keys += self.filled(basal=0, theta=0)
        if len(flags) != len(keys):
            raise InputError(
                f"there are {len(flags)} flags for {len(keys)} parameters", "Give one for each.", str(path)
            )
        return dict(zip(keys, map(float, flags), strict=True))


class _Reader:
    def __init__(self, layout: Layout, path: PathLike, notes: list[str]) -> None:
        self._layout, self._source, self._notes = layout, str(path), notes
        lines = read_lines(path)
        self._is_versioned = any(line.startswith(_VERSION_LINE) for line in lines)
        words = [
            (n, word) for n, line in enumerate(lines, 1) for word in line.partition("#")[0].replace("=", " ").split()
        ]
        self._words = words[::-1]
        self._line = 1
        self.values: Values = {}
        self._factors()
        if self._name("basal_transcription") != "basal_transcription":
            raise self._error("'basal_transcription' should follow the factors", "Give one line for each motif.")
        runs = self._number_lines()
        if self._words:
            self._pairs()
            thetas = [number for run in self._number_lines() for number in run]
        else:
            thetas = self._split_off_thetas(runs)
        self._promoters(runs)
        if len(thetas) not in (0, len(layout.factors)) or self._words:
            raise self._error("the thresholds are not one for each factor", "End the file with a line of them.")
        self.values |= {("theta", name): theta for name, theta in zip(layout.factors, thetas, strict=False)}
        for pair in layout.pairs:
            if ("cooperativity", ":".join(pair)) not in self.values:
                raise self._error(f"the pair {' '.join(pair)} is missing", "Give one line for each line of -c.")

    def _error(self, cause: str, remedy: str) -> InputError:
        return InputError(cause, remedy, self._source, f"line {self._line}")

    def _name(self, expected: str) -> str:
        if not self._words:
            raise self._error(f"the file ends where {expected} should be", "Check that it is whole.")
        self._line, word = self._words.pop()
        return word

    def _number_lines(self) -> list[list[float]]:
        """The numbers up to the next name, line by line."""
        lines: dict[int, list[float]] = {}
        while self._words:
            try:
                number = float(self._words[-1][1])
            except ValueError:
                break
            word = self._name("a number")
            if math.isnan(number):
                raise self._error(f"{quote(word)} is not a number", "Give one.")
            lines.setdefault(self._line, []).append(number)
        return list(lines.values())

    def _factors(self) -> None:
        layout = self._layout
        for factor in layout.factors:
            name = self._name(f"factor {quote(factor)}")
            numbers = [number for line in self._number_lines() for number in line]
            # GEMSTAT goes by position alone, and so gives one factor's values to another without a word.
            if name != factor and name in (*layout.factors, "basal_transcription"):
                raise self._error(f"{quote(name)} is where {quote(factor)} should be", "Follow the motifs' order.")
            if not len(layout.columns) <= len(numbers) <= 3:
                raise self._error(f"{quote(name)} has {len(numbers)} numbers", f"Give {', '.join(layout.columns)}.")
            self.values |= {(column, factor): number for column, number in zip(layout.columns, numbers, strict=False)}

    def _pairs(self) -> None:
        """Read up to the last pair's strength, which the thresholds follow directly."""
        while len(self._words) >= 3 and self._words[-1][1] in self._layout.factors:
            names = self._name("a factor"), self._name("a factor")
            pair = next((pair for pair in self._layout.pairs if pair in (names, names[::-1])), None)
            rest, self._words = self._words[:-1], self._words[-1:]
            strength, self._words = self._number_lines(), rest
            if pair is None or not strength:
                cause = f"{' '.join(names)} is not a cooperating pair with a strength"
                raise self._error(cause, "Give one line for each line of -c, and no others.")
            self.values["cooperativity", ":".join(pair)] = strength[0][0]

    def _split_off_thetas(self, runs: list[list[float]]) -> list[float]:
        if self._is_versioned:
            return runs.pop() if len(runs) > 3 else []
        numbers, n_factors = [number for run in runs for number in run], len(self._layout.factors)
        runs[:] = [numbers[:-n_factors]]
        return numbers[-n_factors:]

    def _promoters(self, runs: list[list[float]]) -> None:
        layout = self._layout
        if not self._is_versioned:
            numbers = [number for run in runs for number in run]
            basal, rest = numbers[: layout.n_basal], numbers[layout.n_basal :]
            runs = [basal, rest[: len(rest) // 2], rest[len(rest) // 2 :]] if len(rest) % 2 == 0 else []
        if len(runs) != 3 or len(runs[0]) not in (1, layout.n_basal):
            cause = f"expected {layout.n_basal} basal value(s), a list of pi and a list of beta"
            raise self._error(cause, "Check that -oq and -onebeta are as they were when the file was written.")
        for column, numbers, count in zip(
            ("basal", "pi", "beta"), runs, (layout.n_basal, *[layout.n_beta] * 2), strict=True
        ):
            if numbers and len(numbers) != count:
                if column == "beta" and len(set(numbers)) > 1:
                    self._notes.append(f"{self._source} has {len(numbers)} betas, not {count}: their mean is used.")
                numbers = [sum(numbers) / len(numbers)] * count
            self.values |= {(column, index): number for index, number in enumerate(numbers)}
