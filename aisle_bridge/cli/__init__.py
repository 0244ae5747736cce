"""The `aisle` command. Modules here import their core inside each command, so that `--help` stays quick."""
