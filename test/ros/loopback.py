"""Keeps the DDS traffic of tests and benchmarks on loopback, and in a domain of its own."""

import os
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

PARTICIPANTS = 40
RECEIVE_BUFFER = 2 << 20
"""Room for an image. Linux grants at most net.core.rmem_max."""
DOMAINS = range(1, 102)  # higher ones use ports that Linux hands out to other programs

CYCLONE_DDS = f"""<CycloneDDS><Domain>
  <General>
    <Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>
    <AllowMulticast>false</AllowMulticast>
  </General>
  <Discovery>
    <ParticipantIndex>auto</ParticipantIndex>
    <MaxAutoParticipantIndex>{PARTICIPANTS}</MaxAutoParticipantIndex>
    <Peers><Peer address="127.0.0.1"/></Peers>
  </Discovery>
</Domain></CycloneDDS>"""

# Naming a unicast locator for discovery is what turns Fast DDS's multicast off.
LOOPBACK = "<locator><udpv4><address>127.0.0.1</address></udpv4></locator>"
FAST_DDS = f"""<dds><profiles>
  <transport_descriptors><transport_descriptor>
    <transport_id>loopback</transport_id>
    <type>UDPv4</type>
    <receiveBufferSize>{RECEIVE_BUFFER}</receiveBufferSize>
    <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    <maxInitialPeersRange>{PARTICIPANTS}</maxInitialPeersRange>
  </transport_descriptor></transport_descriptors>
  <participant profile_name="loopback" is_default_profile="true"><rtps>
    <userTransports><transport_id>loopback</transport_id></userTransports>
    <useBuiltinTransports>false</useBuiltinTransports>
    <builtin>
      <metatrafficUnicastLocatorList>{LOOPBACK}</metatrafficUnicastLocatorList>
      <initialPeersList>{LOOPBACK}</initialPeersList>
    </builtin>
  </rtps></participant>
</profiles></dds>"""
if "QEMU_LD_PREFIX" in os.environ:  # qemu lacks IP_MULTICAST_IF, without which Fast DDS sends no UDP at all
    MANUAL = Path(__file__).parents[2] / "docs" / "reference" / "ros-stack.md"
    FAST_DDS = MANUAL.read_text().partition("```xml\n")[2].partition("```")[0]  # shared memory alone


def reserve_domain(held):
    """Holds the last UDP port of a domain's range, which DDS leaves free, so that another run takes another domain."""
    marker = held.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    start = os.getpid() % len(DOMAINS)
    for domain in (*DOMAINS[start:], *DOMAINS[:start]):
        with suppress(OSError):
            marker.bind(("127.0.0.1", 7400 + 250 * domain + 249))
            return domain
    raise RuntimeError("every ROS domain is held by another test run")


def isolate(held):
    """Sets the environment of this process and those that it starts. `held` keeps the domain and the files."""
    folder = Path(held.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
    profile = folder / "fastdds.xml"
    profile.write_text(FAST_DDS)
    for name in ("ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS"):
        os.environ.pop(name, None)
    os.environ.update(
        ROS_DOMAIN_ID=str(reserve_domain(held)),
        ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT",  # any other value overrides the settings above
        ROS_LOG_DIR=str(folder),
        CYCLONEDDS_URI=CYCLONE_DDS,
        FASTDDS_DEFAULT_PROFILES_FILE=str(profile),
        FASTRTPS_DEFAULT_PROFILES_FILE=str(profile),  # Jazzy's name for it
        # Child processes import the shared helpers too.
        PYTHONPATH=os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), str(Path(__file__).parents[1])))),
    )
