"""The E1's dds link, measured on the wire at `aisle e1 emulate`, with a real `aisle bridge serve` and its real limits.

Every time ends when the emulator takes a sample from DDS, on the monotonic clock that all processes share.

Stop: from just before an HTTP connection is opened, during a motion, to the first zero. The baseline is the 50 ms at
which MoonRobo's writer polls its outbox. Walk: from the first motion sample to the first zero. Signals: from sending
one during a motion to the first zero, the worst of a few. CPU: both link processes together, during the walks.

Dry-run: a 1.5 s walk at full stick and the stop after it, over HTTP on a warm worker. It needs the vendor's policy,
in AISLE_E1_POLICY.
"""

import http.client
import random
import signal
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import psutil
from e1.rig import NO_POLICY, POLICY, Emulator, Served, has_cyclonedds, link_options, owner
from intents.rig import STRICT, walk
from ros.loopback import reserve_domain

REFERENCE_POLL_MS = 50
STOPS, WALKS, SIGNALS, DRY_RUNS = 200, 5, 3, 5
PROFILE = STRICT.model_copy(update={"limits": STRICT.limits.model_copy(update={"high_control_max_x_abs": 1.0})})
names = (f"walk-{number}" for number in count())


def begin(served: Served, emulator: Emulator, duration_ms: int = 1500) -> str:
    emulator.wire.forget()
    served.execute(walk(name := next(names), duration_ms=duration_ms))
    emulator.wire.await_motion()
    return name


def until_zero_ms(emulator: Emulator, since: float) -> float:
    time.sleep(0.01)  # leaves the cores to those that are measured
    return (emulator.wire.await_rest(zeros=1)[1][0]["arrived_s"] - since) * 1000


def stops(served: Served, emulator: Emulator) -> Iterator[float]:
    for _ in range(STOPS):
        name = begin(served, emulator)
        time.sleep(random.uniform(0, 0.01))
        with closing(http.client.HTTPConnection("127.0.0.1", served.http.base_url.port)) as connection:
            asked = time.monotonic()
            connection.request("POST", "/api/runtime/emergency-stop", b"{}", {"content-type": "application/json"})
            connection.getresponse().read()
        delay_ms = until_zero_ms(emulator, asked)
        if served.ended(name)["outcome"] == "emergency-stop":
            yield delay_ms
        served.post("runtime/release")


def walks(served: Served, emulator: Emulator) -> None:
    def used_s() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in psutil.Process(served.process.pid).children())

    lengths, rates, began, before = [], [], time.monotonic(), used_s()
    for _ in range(WALKS):
        begin(served, emulator, 1000)
        time.sleep(1.05)
        motion, rest = emulator.wire.await_rest(zeros=1)
        lengths.append((rest[0]["arrived_s"] - motion[0]["arrived_s"]) * 1000)
        rates.append(len(motion) / lengths[-1] * 1000)
    share = (used_s() - before) / (time.monotonic() - began)
    print(
        f"1000 ms walk: {min(lengths):.1f} to {max(lengths):.1f} ms (target 980 to 1020), {min(rates):.0f} Hz or more"
    )
    print(f"link processes: {share:.1%} of a core (target under 25%)")


def signalled_ms(folder: Path, emulator: Emulator, victim: str, number: signal.Signals) -> Iterator[float]:
    for _ in range(SIGNALS if victim == "link" or number == signal.SIGSTOP else 1):
        with tempfile.TemporaryDirectory(dir=folder) as own, closing(serve(Path(own), emulator)) as served:
            begin(served, emulator)
            process = owner(served.process.pid) if victim == "link" else psutil.Process(served.process.pid)
            time.sleep(random.uniform(0.02, 0.04))
            sent = time.monotonic()
            process.send_signal(number)
            yield until_zero_ms(emulator, sent)
        psutil.wait_procs(served.links, timeout=0.3)


def dry_runs(folder: Path, emulator: Emulator) -> None:
    seconds = []
    with closing(serve(folder, emulator, policy=POLICY)) as served:
        for _ in range(DRY_RUNS + 1):
            began = time.monotonic()
            reply = served.post("intents/dry-run", walk(next(names), x=1, duration_ms=1500).wire())
            seconds.append(time.monotonic() - began)
    print(f"physics dry-run of 1.5 s: {max(seconds[1:]):.2f} s at worst (target under 1.5), {seconds[0]:.0f} s cold")
    print(f"  {reply['dry_run']['summary']}")


def serve(folder: Path, emulator: Emulator, **options: object) -> Served:
    return Served(folder, PROFILE, **link_options(folder, emulator.domain), **options)


def main() -> None:
    if not has_cyclonedds():
        print("Skipped: cyclonedds is not set up. Run tools/e1_link.sh.")
        return
    with ExitStack() as undo:
        folder = Path(undo.enter_context(tempfile.TemporaryDirectory()))
        emulator = undo.enter_context(closing(Emulator(folder, reserve_domain(undo))))
        with closing(serve(folder, emulator)) as served:
            delays = list(stops(served, emulator))
            median, p99 = statistics.median(delays), statistics.quantiles(delays, n=100, method="inclusive")[98]
            print(
                f"stop to the first zero, {len(delays)} stops: median {median:.2f} ms, p99 {p99:.2f} ms "
                f"(target under 5), {p99 / REFERENCE_POLL_MS:.3f} of the reference's poll"
            )
            walks(served, emulator)
        for victim in ("bridge", "link"):
            for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP):
                worst = max(signalled_ms(folder, emulator, victim, number))
                print(f"{number.name} of the {victim} process to the first zero: {worst:.1f} ms (target under 100)")
        if POLICY:
            dry_runs(folder, emulator)
        else:
            print(f"Skipped the physics dry-run: {NO_POLICY}.")


if __name__ == "__main__":
    main()
