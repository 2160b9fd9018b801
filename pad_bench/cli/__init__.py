"""The `padbench` command. A subcommand imports its code only when it runs, so help is fast."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, TextIO

import click

from pad_bench.api import GateFailed, JobsFailed, UserError
from pad_bench.cli.compare import compare
from pad_bench.cli.convert import convert
from pad_bench.cli.data import data
from pad_bench.cli.enter import enter
from pad_bench.cli.evaluate import evaluate
from pad_bench.cli.fuse import fuse
from pad_bench.cli.leaderboard import leaderboard
from pad_bench.cli.list import list_command
from pad_bench.cli.plugin import plugin
from pad_bench.cli.run import run
from pad_bench.cli.samples import samples
from pad_bench.cli.status import status
from pad_bench.cli.trained import control, explain, export, robustness, score
from pad_bench.cli.vulnerability import vulnerability


@contextmanager
def _own_stdout() -> Iterator[TextIO]:
    """Yield a private copy of stdout for the results, and point descriptor 1 at stderr.

    A plugin's C library or child process may write there at any time, even as this process exits.
    """
    sys.stdout.flush()
    encoding, errors = sys.stdout.encoding, sys.stdout.errors
    results = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding=encoding, errors=errors)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        yield results
    finally:
        with suppress(BrokenPipeError):  # the reader, such as `head`, has had enough
            results.close()


class _Padbench(click.Group):
    """The top-level group. It turns padbench's exceptions into a message and an exit code."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        is_embedded = not kwargs.get("standalone_mode", True) or sys.stdout is not sys.__stdout__
        if is_embedded or None in (sys.stdout, sys.stderr):  # stdout is not ours, or one is closed
            return super().main(*args, **kwargs)
        with _own_stdout() as results, redirect_stdout(results):
            return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except KeyboardInterrupt:
            with suppress(OSError):
                click.echo("Interrupted.", err=True)
            ctx.exit(130)
        except GateFailed as failure:
            click.echo(failure, err=True)
            ctx.exit(1)
        except (UserError, JobsFailed, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(1 if isinstance(error, JobsFailed) else 2)


COMMANDS = [
    compare,
    control,
    convert,
    data,
    enter,
    evaluate,
    explain,
    export,
    fuse,
    leaderboard,
    list_command,
    plugin,
    robustness,
    run,
    samples,
    score,
    status,
    vulnerability,
]


@click.group(cls=_Padbench, commands=COMMANDS)
@click.version_option(package_name="padbench")
def main() -> None:
    """Train and score face attack detectors on attacks that they have not seen."""
