"""Commands for simulated runs."""

import typer

app = typer.Typer()
