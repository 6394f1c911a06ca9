"""The command line: it parses, calls and prints. Commands import their work only when they run."""

import io
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from stripewise._version import __version__
from stripewise.cli import bursts, enhancer, general
from stripewise.core.errors import InputError

app = App(
    name="stripewise",
    help="Quantitative gene regulation in development. Try `stripewise demo`.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
app.command(general.demo)
app.command(general.sites)
app.command(enhancer.app)
app.command(bursts.app)
app.command(general.seq2expr)
app.command(general.report)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input exits with 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A cluster's locale may lack a name's letters.
    try:
        app(arguments, exit_on_error=False)
    except CycloptsError:
        sys.exit(2)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to resume.", file=sys.stderr)
        sys.exit(130)
