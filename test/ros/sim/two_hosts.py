"""GRAPH OUT NODE...: launches a graph on one host, and these of its nodes on another, over a slow and lossy wire.

Start it in a new network namespace. It makes a second, and is itself the wire between them, since not every kernel has
netem. It prints how many packets it passed and dropped.
"""

import fcntl
import os
import random
import socket
import struct
import subprocess
import sys
import threading
import time
from collections import Counter
from queue import SimpleQueue

ADDRESSES, LOSS, DELAY_S = ("192.0.2.1", "192.0.2.2"), 0.05, 0.002
TUNSETIFF, RAW_TUN, MTU = 0x400454CA, 0x1001, 65535
CYCLONE_DDS = f"""<CycloneDDS><Domain>
  <General><Interfaces><NetworkInterface name="wire"/></Interfaces><AllowMulticast>false</AllowMulticast></General>
  <Discovery>
    <ParticipantIndex>auto</ParticipantIndex>
    <Peers><Peer address="{ADDRESSES[0]}"/><Peer address="{ADDRESSES[1]}"/></Peers>
  </Discovery>
</Domain></CycloneDDS>"""
packets = Counter()


def plug_in(address):
    """This namespace's end of the wire. Each datagram is one packet on it."""
    assert "wire" not in dict(socket.if_nameindex()).values()
    end = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(end, TUNSETIFF, struct.pack("16sH22x", b"wire", RAW_TUN))
    for command in ("link set lo up", f"address add {address}/24 dev wire", f"link set wire mtu {MTU} up"):
        subprocess.run(["ip", *command.split()], check=True)
    return end


def carry(source, target, seed):
    rng, under_way = random.Random(seed), SimpleQueue()

    def take():
        while packet := os.read(source, MTU):
            packets[fate := "dropped" if rng.random() < LOSS else "passed"] += 1
            if fate == "passed":
                under_way.put((time.monotonic() + DELAY_S, packet))

    def give():
        for due, packet in iter(under_way.get, None):
            time.sleep(max(0, due - time.monotonic()))
            os.write(target, packet)

    for job in (take, give):
        threading.Thread(target=job, daemon=True).start()


def main(graph, out, *far_nodes):
    os.environ["CYCLONEDDS_URI"] = CYCLONE_DDS
    far = plug_in(ADDRESSES[1])
    started = [subprocess.Popen(["ros2", "run", "aisle_bridge", "participant", graph, name]) for name in far_nodes]
    os.unshare(os.CLONE_NEWNET)
    near = plug_in(ADDRESSES[0])
    carry(near, far, 0)
    carry(far, near, 1)
    arguments = f"graph:={graph}", f"out:={out}", "shared_memory:=false"
    subprocess.run(["ros2", "launch", "aisle_bridge", "sim.launch.py", *arguments], check=True)
    assert [process.wait(60) for process in started] == [0] * len(started)
    print(packets["passed"], packets["dropped"])


main(*sys.argv[1:])
