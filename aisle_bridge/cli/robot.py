"""Commands for real robots."""

import typer

from aisle_bridge.cli import bridge, e1, intent

app = typer.Typer()
app.add_typer(bridge.app, name="bridge")
app.add_typer(intent.app, name="intent")
app.add_typer(e1.app, name="e1")
