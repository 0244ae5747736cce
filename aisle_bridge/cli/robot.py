"""Commands for real robots."""

import typer

app = typer.Typer()
