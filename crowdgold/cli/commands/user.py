import click

from crowdgold.cli.links import print_link

ROLE_CHOICE = click.Choice(["annotator", "lead", "admin"])


@click.group()
def command() -> None:
    """Manage accounts from the server, for example to recover an admin's access."""


def _initialize_django() -> None:
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()


@command.command("list")
def list_users() -> None:
    """List the users who have a password."""
    _initialize_django()
    from crowdgold_core.accounts.models import User
    from crowdgold_core.accounts.services.users import CROWD_USER_FILTER

    for user in User.objects.exclude(CROWD_USER_FILTER).order_by("username"):
        click.echo(f"{user.username}\t{user.role}\t{'active' if user.is_active else 'suspended'}")


@command.command()
@click.option("--role", type=ROLE_CHOICE, default="lead", show_default=True)
def invite(role: str) -> None:
    """Print a one-time link that creates an account."""
    _initialize_django()
    from crowdgold_core.accounts.services import invitations

    print_link(invitations.create_invitation_link(None, role))


@command.command("password-link")
@click.argument("username")
def print_password_link(username: str) -> None:
    """Print a one-time link that sets a new password."""
    _initialize_django()
    from crowdgold_core.accounts.services import invitations, users

    print_link(invitations.create_password_link(None, users.find_user(username)))


@command.command()
@click.argument("username")
@click.option("--name", default="Made by a command", help="What the token is for.")
def token(username: str, name: str) -> None:
    """Print a new API token."""
    _initialize_django()
    from crowdgold_core import limits
    from crowdgold_core.accounts.services import tokens, users

    click.echo(tokens.create_token(users.find_user(username), name[: limits.MAX_NAME_LENGTH]))
