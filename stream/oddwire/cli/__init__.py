"""The command line. Each command imports what it needs when it runs, so that help is instant."""

import argparse
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from tomllib import TOMLDecodeError
from typing import Any

from cyclopts import App, CycloptsError, Parameter
from cyclopts.config import Env, Toml

from oddwire.cli import files, stream
from oddwire.cli.terminal import say
from oddwire.errors import InputError, OddwireError

HELP = """Find fraud in a Kafka stream of payments.

```
oddwire demo
oddwire train payments.csv --out model.oddwire
oddwire run model.oddwire --brokers 127.0.0.1:9092
```
"""

_Commands = tuple[Callable[..., None], ...]
_ON_FILES: _Commands = (files.train, files.evaluate, files.score, files.inspect)
_ON_KAFKA: _Commands = (stream.run, stream.replay, stream.alerts, stream.simulate)


def build(settings_file: Path | None = None) -> App:
    app = App(
        name="oddwire",
        help=HELP,
        version=lambda: version("oddwire"),
        default_parameter=Parameter(negative=(), show_env_var=False),
    )
    commands: _Commands = (stream.demo, *_ON_FILES, *_ON_KAFKA, stream.warm)
    for order, command in enumerate(commands):
        sources: list[Any] = []
        if command in _ON_KAFKA:
            sources.append(Env("ODDWIRE_", command=False, show=False))
        if command in _ON_KAFKA and settings_file:
            # Other commands take what they need from the service's file.
            lenient = command is not stream.run
            sources.append(
                Toml(
                    settings_file,
                    must_exist=True,
                    use_commands_as_keys=False,
                    allow_unknown=lenient,
                )
            )
        app.command(command, config=sources, sort_key=order)
    return app


def main() -> None:
    try:
        try:
            _dispatch(sys.argv[1:])
        finally:
            # Ctrl-C within Polars is raised twice. The second time is at the next call: this one.
            sys.stdout.flush()
    except OddwireError as error:
        say(f"oddwire: {error}")
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        say("oddwire: interrupted")
        sys.exit(1)
    except BrokenPipeError:  # such as `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(arguments: list[str]) -> None:
    early = argparse.ArgumentParser(prog="oddwire", add_help=False, allow_abbrev=False)
    early.add_argument("--config", type=Path, default=os.environ.get("ODDWIRE_CONFIG"))
    settings_file = early.parse_known_args(arguments)[0].config
    if settings_file and not settings_file.is_file():
        raise InputError(f"The settings file {settings_file} does not exist.")
    try:
        command, bound, _ = build(settings_file).parse_args(
            arguments, exit_on_error=False, print_error=False
        )
    except CycloptsError as error:
        error.verbose = False
        where = f" in {settings_file}." if isinstance(error.__context__, TOMLDecodeError) else ""
        raise InputError(f"{error}{where} See --help.") from None
    command(*bound.args, **bound.kwargs)
