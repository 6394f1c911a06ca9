"""The error for anything that the user can put right."""

import difflib
from collections.abc import Collection, Iterable, Sequence
from itertools import islice


class InputError(ValueError):
    """Bad input. The message names the file, the place, the cause and the remedy."""

    def __init__(self, cause: str, remedy: str = "", source: str = "", place: str = "") -> None:
        super().__init__(cause, remedy, source, place)
        self.cause, self.remedy, self.source, self.place = cause, remedy, source, place

    def __str__(self) -> str:
        where = ", ".join(part for part in (self.source, self.place) if part)
        sentence = f"{where}: {self.cause}" if where else self.cause
        return f"{sentence}. {self.remedy}" if self.remedy else f"{sentence}."


def quote(text: object) -> str:
    """A user's text, short enough for a message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Collection[str], most: int = 6) -> str:
    """The first few names, quoted, and how many more there are."""
    shown = ", ".join(quote(name) for name in islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def counted(number: int, noun: str) -> str:
    """A number and its noun, singular or plural."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that points at the likely intended name, or nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if name.lower() in by_lower_case:
        return f"Is {quote(name)} the same as {quote(by_lower_case[name.lower()])}? Letter case counts. "
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.75)
    return f"Is {quote(name)} the same as {quote(by_lower_case[close[0]])}? " if close else ""


def require_names(wanted: Iterable[str], known: Collection[str], *, missing: str, remedy: str, source: str) -> None:
    """Refuse names that another file lacks. `missing` is the start of the cause, such as "no motif for"."""
    present = set(known)
    absent = [name for name in dict.fromkeys(wanted) if name not in present]
    if absent:
        raise InputError(f"{missing} {listing(absent)}", suggestion(absent[0], known) + remedy, source)


def require_choice(option: str, value: str, choices: Sequence[str]) -> None:
    """Refuse a value that is not one of the choices."""
    if value not in choices:
        raise InputError(f"{option} cannot be {quote(value)}", f"Choose from {', '.join(choices)}.")


def require_range(option: str, value: float, low: float, high: float) -> None:
    """Refuse a number outside its limits, NaN included."""
    if not low <= value <= high:
        raise InputError(f"{option} cannot be {value:g}", f"Give a value from {low:,g} to {high:,g}.")
