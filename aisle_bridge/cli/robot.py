"""Commands for real robots."""

import typer

from aisle_bridge.cli import bridge, intent

app = typer.Typer()
app.add_typer(bridge.app, name="bridge")
app.add_typer(intent.app, name="intent")
