"""Serves a node from rclpy's private wait set, which no other module touches.

The stock executor builds a wait set for every message and costs several times a turn's other overhead. This one
serves subscriptions and services; a node that uses it has no timers or clients.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node

LOOK_AROUND_S = 0.02
"""While turns are flowing, all that is not part of them is served this often."""
IDLE_S = 0.1
"""The longest wait, since Python handles signals only between waits."""

type Reply = Callable[[Any], None]


class _WaitSet:
    def __init__(self, node: Node, subscriptions: Sequence[Any], services: Sequence[Any]) -> None:
        self.subscriptions, self.services = subscriptions, services
        self._set = _rclpy.WaitSet(len(subscriptions), 0, 0, 0, len(services), 0, node.context.handle)
        self._adders = [partial(self._set.add_subscription, each.handle) for each in subscriptions]
        self._adders += [partial(self._set.add_service, each.handle) for each in services]

    def wait(self, seconds: float) -> tuple[list[Any], list[Any]]:
        self._set.clear_entities()
        for add in self._adders:
            add()
        self._set.wait(int(seconds * 1e9))
        ready = self._set.is_ready
        return (
            [each for index, each in enumerate(self.subscriptions) if ready("subscription", index)],
            [each for index, each in enumerate(self.services) if ready("service", index)],
        )


class Spinner:
    """Only a service's handler, or the code between two spins, may destroy a subscription or a service."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._urgent: set[Any] = set()
        self._handlers: dict[Any, Callable[[Any, Reply], None]] = {}
        self._turn_set: _WaitSet | None = None
        self._whole_set: _WaitSet | None = None
        self._look_at = 0.0

    def subscribe(self, kind: type, topic: str, callback: Callable[[Any], None], qos: Any, *, raw: bool = False) -> Any:
        """A subscription that is part of a turn."""
        subscription = self._node.create_subscription(kind, topic, callback, qos, raw=raw)
        self._urgent.add(subscription)
        self._look_at = 0.0
        return subscription

    def serve(self, kind: type, name: str, handler: Callable[[Any, Reply], None], *, urgent: bool = False) -> Any:
        """A service whose handler is given a function to reply with, now or later."""
        service = self._node.create_service(kind, name, handler)
        self._handlers[service] = handler
        if urgent:
            self._urgent.add(service)
        self._look_at = 0.0
        return service

    def destroy(self, entity: Any) -> None:
        self._turn_set = self._whole_set = None
        self._urgent.discard(entity)
        if self._handlers.pop(entity, None):
            self._node.destroy_service(entity)
        else:
            self._node.destroy_subscription(entity)

    def spin(self, seconds: float) -> None:
        """Waits up to this long, and serves what has come. With 0, it looks only every LOOK_AROUND_S."""
        until_look = self._look_at - time.monotonic()
        if until_look > 0 and seconds <= 0:
            return
        if until_look > 0 and self._turn_set:
            subscriptions, services = self._turn_set.wait(min(seconds, until_look))
        else:
            subscriptions, services = self._everything().wait(min(max(seconds, 0), IDLE_S))
            if seconds <= 0 or not self._urgent.isdisjoint((*subscriptions, *services)):
                self._look_at = time.monotonic() + LOOK_AROUND_S
        for subscription in subscriptions:
            if taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
                subscription.callback(taken[0])
        for service in services:
            if service in self._node.services:
                self._answer(service)

    def _answer(self, service: Any) -> None:
        request, header = service.handle.service_take_request(service.srv_type.Request)
        if header is None:
            return
        if handler := self._handlers.get(service):
            handler(request, lambda response: service.send_response(response, header))
        else:
            service.send_response(service.callback(request, service.srv_type.Response()), header)

    def _everything(self) -> _WaitSet:
        entities = list(self._node.subscriptions), list(self._node.services)
        if not self._whole_set or (self._whole_set.subscriptions, self._whole_set.services) != entities:
            self._whole_set = _WaitSet(self._node, *entities)
            urgent = [[each for each in kind if each in self._urgent] for kind in entities]
            self._turn_set = _WaitSet(self._node, *urgent) if self._urgent else None
        return self._whole_set
