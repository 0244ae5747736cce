import subprocess
import sys

from intents.histories import SCALE


def test_schemathesis_finds_no_server_error_and_no_reply_off_the_schema(rig, http, tmp_path):
    options = {
        "--checks": "not_a_server_error,response_schema_conformance",
        "--phases": "coverage,fuzzing",
        "--max-examples": str(15 * SCALE),
        "--seed": "1",
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--header": f"Authorization: Bearer {rig.token}",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{http.base_url}/openapi.json"]
    command += [part for option in options.items() for part in option]
    result = subprocess.run(command, cwd=tmp_path, env={"NO_COLOR": "1"}, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert len(rig.bridge.ledger.receipts(1000)) > 50
    assert "start" not in rig.commands
