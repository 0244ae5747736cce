"""Where DDS traffic goes: to one address, without multicast."""

import socket
from ipaddress import IPv4Address

from aisle_bridge.errors import AisleError

LOOPBACK = "127.0.0.1"


def cyclone_config(robot: str, domain: int) -> str:
    """For a participant made on domain 0, as the vendor's binding always is. `domain` is the one on the wire."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.connect((robot, 7400))  # sends nothing, and picks the interface
        except OSError as error:
            raise AisleError(f"No network interface leads to {robot}: {error.strerror}") from error
        interface = probe.getsockname()[0]
    # Cyclone listens on every interface. DontRoute keeps a participant on loopback from answering a real robot.
    return f"""<CycloneDDS><Domain id="any">
      <General>
        <Interfaces><NetworkInterface address="{interface}"/></Interfaces>
        <AllowMulticast>false</AllowMulticast>
        <DontRoute>{str(IPv4Address(robot).is_loopback).lower()}</DontRoute>
      </General>
      <Discovery>
        <ExternalDomainId>{domain}</ExternalDomainId>
        <ParticipantIndex>auto</ParticipantIndex>
        <MaxAutoParticipantIndex>60</MaxAutoParticipantIndex>
        <LeaseDuration>3s</LeaseDuration>
        <SPDPInterval>1s</SPDPInterval>
        <Peers><Peer address="{robot}"/></Peers>
      </Discovery>
    </Domain></CycloneDDS>"""
