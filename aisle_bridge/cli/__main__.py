from aisle_bridge.cli.main import app

app(prog_name="aisle")
