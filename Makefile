.PHONY: setup demo test bench lock

setup:
	@tools/setup.sh

demo: setup
	@.venv/bin/aisle demo

test: setup
	@tools/test.sh

bench: setup
	@tools/bench.sh

lock:
	@tools/lock.sh
