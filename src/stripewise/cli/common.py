"""Options and output that several commands share."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from stripewise.core.errors import InputError, quote
from stripewise.core.files import REPORT_FILE, OutputFolder
from stripewise.sequence.rule import SiteRule

if TYPE_CHECKING:
    from stripewise.core.results import Result

Words = Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)]
Paths = Annotated[tuple[Path, ...], Parameter(consume_multiple=True)]


@Parameter(name="*", group=Group("Output", sort_key=9))
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where a result goes.

    Parameters
    ----------
    out
        The folder for the result, its tables and its report. By default it is named after the command.
    force
        Replace a finished result in that folder.
    """

    out: Path | None = None
    force: bool = False

    def run(
        self, default_name: str, reads: Sequence[Path | None], analysis: Callable[[OutputFolder], "Result"]
    ) -> None:
        """Claim the folder, do the analysis, save it and say what it found."""
        folder = OutputFolder(self.out or f"stripewise-{default_name}", force=self.force, reads=reads)
        result = analysis(folder)
        from stripewise.reporting.page import publish

        publish(result, folder)
        announce(result, folder.path)


@Parameter(name="*", group=Group("Sites", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class SiteFlags:
    __doc__ = SiteRule.__doc__

    min_bits: float | None = None
    p_value: float | None = None
    energy_fraction: float | None = None
    background: str = SiteRule.background
    pseudocount: float | None = None
    skip_masked: bool = False

    def rule(self) -> SiteRule:
        return SiteRule(**asdict(self))


def announce(result: "Result", folder: Path) -> None:
    print(f"{result}\nReport: {folder / REPORT_FILE}")


def assignments(option: str, words: Sequence[str], example: str) -> dict[str, str]:
    """Words of the form NAME=VALUE."""
    for word in words:
        if "=" not in word:
            raise InputError(f"{option} cannot be {quote(word)}", f"Write it like {example}.")
    return {name: value for name, _, value in (word.partition("=") for word in words)}


def numbers(option: str, words: Words, example: str) -> dict[str, list[float]]:
    """NAME=NUMBERS, with as many numbers as the example has."""
    found = {}
    for name, text in assignments(option, words, example).items():
        try:
            found[name] = [float(part) for part in text.split(",")]
        except ValueError:
            found[name] = []
        if len(found[name]) != example.count(",") + 1:
            raise InputError(f"{option} cannot be {quote(f'{name}={text}')}", f"Write it like {example}.")
    return found


def column_names(words: Words) -> dict[str, str]:
    return assignments("--columns", words, "position=ap_percent")


def option_group(title: str, place: int) -> Parameter:
    """Shows a class's fields as options, under one heading of the help."""
    return Parameter(name="*", group=Group(title, sort_key=place))
