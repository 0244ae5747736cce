"""The process behind `aisle e1 check`: lists a robot's DDS endpoints and samples its status. It creates no writer."""

import time
from collections.abc import Mapping
from typing import Any

from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsPublication, BuiltinTopicDcpsSubscription
from cyclonedds.core import Policy

from aisle_bridge.deadman.child import ChildChannel
from aisle_bridge.e1.driver.dds import MS, join, status_of, status_reader, type_name, valid
from aisle_bridge.e1.driver.idl import ControlCmd, SetMode, StatusData

MAX_ENDPOINTS = 200
DISCOVERY_S = 3.0
_FOREVER = 2**62


def main(channel: ChildChannel, options: Mapping[str, Any]) -> None:
    config = options["config"]
    participant = join(options["robot"], config["domain"])
    sides = {
        "writer": BuiltinDataReader(participant, BuiltinTopicDcpsPublication),
        "reader": BuiltinDataReader(participant, BuiltinTopicDcpsSubscription),
    }
    reader = status_reader(participant, config, depth=1000)
    samples: list[Any] = []
    ends = time.monotonic() + DISCOVERY_S
    while time.monotonic() < ends:
        time.sleep(0.02)
        heard = valid(reader.take(1000))
        if heard and not samples:
            ends = time.monotonic() + options["seconds"]
        samples += heard
    endpoints = [
        _describe(role, found)
        for role, side in sides.items()
        for found in valid(side.read(100_000))
        if found.participant_key != participant.guid
    ]
    ros = [each for each in endpoints if each["topic"].startswith(("rt/", "rq/", "rr/", "ros_discovery_info"))]
    statuses = [status_of(sample) for sample in samples]
    span_s = (
        (samples[-1].sample_info.source_timestamp - samples[0].sample_info.source_timestamp) / 1e9 if samples else 0
    )
    channel.send(
        endpoints=[each for each in endpoints if each not in ros][:MAX_ENDPOINTS],
        ros_endpoints=len(ros),
        declared={type_name(kind): _hash(kind.__idl__.get_type_id()) for kind in (ControlCmd, SetMode, StatusData)},
        minimal_hashes={type_name(kind): _minimal_hash(kind) for kind in (ControlCmd, SetMode, StatusData)},
        status=statuses[-1] if statuses else None,
        status_hz=(len(samples) - 1) / span_s if span_s > 0 else 0,
        readings=len({(*status.gyro, *status.acceleration, *status.motors) for status in statuses}),
    )
    participant.__del__()


def _describe(role: str, found: Any) -> dict[str, Any]:
    qos = found.qos
    deadline, liveliness = qos[Policy.Deadline], qos[Policy.Liveliness]
    return {
        "role": role,
        "topic": found.topic_name,
        "type": found.type_name,
        "hash": _hash(found.type_id),
        "reliable": qos[Policy.Reliability] != Policy.Reliability.BestEffort,
        "durable": qos[Policy.Durability] not in (None, Policy.Durability.Volatile),
        "deadline_ms": deadline.deadline / MS if deadline and deadline.deadline < _FOREVER else None,
        "liveliness_ms": liveliness.lease_duration / MS
        if liveliness and liveliness.lease_duration < _FOREVER
        else None,
    }


def _hash(identifier: Any) -> str | None:
    return bytes(identifier.equivalence_hash).hex() if identifier else None


def _minimal_hash(kind: Any) -> str | None:
    return _hash(kind.__idl__.get_type_info().minimal.typeid_with_size.type_id)
