"""The `crowdgold` command. Each module of `crowdgold.cli.commands` is a subcommand, imported on demand."""

import gc
import pkgutil
from importlib import import_module
from typing import Any

import click

from crowdgold.cli import commands
from crowdgold_core.exceptions import UserError

COMMAND_MODULES = {
    found.name.rstrip("_").replace("_", "-"): found.name for found in pkgutil.iter_modules(commands.__path__)
}


class LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMAND_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_MODULES:
            return None
        command: click.Command = import_module(f"{commands.__name__}.{COMMAND_MODULES[cmd_name]}").command
        command.short_help = command.get_short_help_str(limit=200)  # wrapped in the list, not truncated
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            # Without its context click prints the one line and leaves out the usage text.
            raise click.UsageError(error.format_message()) from error
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except (BrokenPipeError, click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except OSError as error:
            location = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{location}{error.strerror or error}") from error
        except Exception as error:
            from crowdgold_core.db.transient_errors import get_transient_error_message

            if cause := get_transient_error_message(error):
                raise click.ClickException(cause) from error
            raise


@click.group(cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="crowdgold")
def main() -> None:
    """Turn an unreliable crowd into a gold corpus. Start with `crowdgold serve`."""
    gc.set_threshold(20_000)  # at the default, the collector rescans each batch of rows many times
