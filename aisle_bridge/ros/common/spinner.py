"""Serves a node from rclpy's private wait set, which no other module touches.

The stock executor builds a wait set for every message and costs several times a turn's other overhead. This one
serves subscriptions and services; a node that uses it has no timers or clients.
"""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node

BACKGROUND_PERIOD_S = 0.02
"""During a run, what is not part of a turn, such as a parameter service, is served this often."""
POLL_S = 0.002
"""How long `poll` busy-waits for one message."""
IDLE_S = 0.1
"""The longest wait, since Python handles signals only between waits."""

type Reply = Callable[[Any], None]


class _WaitSet:
    def __init__(self, node: Node, subscriptions: Sequence[Any], services: Sequence[Any]) -> None:
        self.subscriptions, self.services = subscriptions, services
        self._set = _rclpy.WaitSet(len(subscriptions), 0, 0, 0, len(services), 0, node.context.handle)
        self._adders = [partial(self._set.add_subscription, each.handle) for each in subscriptions]
        self._adders += [partial(self._set.add_service, each.handle) for each in services]

    def sleep(self, seconds: float) -> None:
        self._set.clear_entities()
        for add in self._adders:
            add()
        self._set.wait(int(seconds * 1e9))

    def wait(self, seconds: float) -> tuple[Sequence[Any], Sequence[Any]]:
        self.sleep(seconds)
        ready = self._set.is_ready
        return (
            [each for index, each in enumerate(self.subscriptions) if ready("subscription", index)],
            [each for index, each in enumerate(self.services) if ready("service", index)],
        )


class Spinner:
    """A small executor. Destroy a subscription or service only between two spins, or in a service's handler."""

    def __init__(self, node: Node, background_period_s: float = BACKGROUND_PERIOD_S) -> None:
        self._node, self._background_period_s = node, background_period_s
        self._urgent: set[Any] = set()
        self._handlers: dict[Any, Callable[[Any, Reply], None]] = {}
        self._turn_set: _WaitSet | None = None
        self._whole_set: _WaitSet | None = None
        self._single_sets: dict[Any, _WaitSet] = {}
        self._background_due = 0.0

    def subscribe(self, kind: type, topic: str, callback: Callable[[Any], None], qos: Any, *, raw: bool = False) -> Any:
        """Creates a subscription that is served at once, because turns wait for it."""
        subscription = self._node.create_subscription(kind, topic, callback, qos, raw=raw)
        self._urgent.add(subscription)
        self._background_due = 0.0
        return subscription

    def serve(self, kind: type, name: str, handler: Callable[[Any, Reply], None], *, urgent: bool = False) -> Any:
        """A service whose handler is given a function to reply with, now or later."""
        service = self._node.create_service(kind, name, handler)
        self._handlers[service] = handler
        if urgent:
            self._urgent.add(service)
        self._background_due = 0.0
        return service

    def destroy(self, entity: Any) -> None:
        self._turn_set = self._whole_set = None
        self._single_sets.clear()
        self._urgent.discard(entity)
        if self._handlers.pop(entity, None):
            self._node.destroy_service(entity)
        else:
            self._node.destroy_subscription(entity)

    def spin(self, seconds: float, awaited: Sequence[Any] = ()) -> None:
        """Waits up to this long, and serves what has come. With 0, it looks only every `background_period_s`.

        If the turn can only go on once each of the `awaited` subscriptions has had a message, this sleeps until the
        last of them has: waking up costs more than a message.
        """
        services: Sequence[Any]
        until_background = self._background_due - time.monotonic()
        if until_background > 0 and seconds <= 0:
            return
        if until_background > 0 and awaited:
            if (last := awaited[-1]) not in self._single_sets:
                self._single_sets[last] = _WaitSet(self._node, [last], [])
            self._single_sets[last].sleep(min(seconds, until_background))
            subscriptions, services = awaited, ()
        elif until_background > 0 and self._turn_set:
            subscriptions, services = self._turn_set.wait(min(seconds, until_background))
        else:
            subscriptions, services = self._everything().wait(min(max(seconds, 0), IDLE_S))
            if seconds <= 0 or not self._urgent.isdisjoint((*subscriptions, *services)):
                self._background_due = time.monotonic() + self._background_period_s
        for subscription in subscriptions:
            self._take(subscription)
        for service in services:
            if service in self._node.services:
                self._answer(service)

    def poll(self, entity: Any) -> bool:
        """Busy-waits up to `POLL_S` for one message, serves it, and returns whether one came.

        A process that sleeps loses its core and its caches, which can double the time of the next physics step.
        """
        serve = self._answer if entity in self._handlers else self._take
        until = min(time.monotonic() + POLL_S, self._background_due)
        while time.monotonic() < until:
            if serve(entity):
                return True
            os.sched_yield()
        return False

    def drain(self, entities: Sequence[Any]) -> bool:
        """Serves all that has already come for these subscriptions or services, and returns whether anything had."""
        served = False
        for entity in entities:
            serve = self._answer if entity in self._handlers else self._take
            while serve(entity):
                served = True
        return served

    def _take(self, subscription: Any) -> bool:
        if taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
            subscription.callback(taken[0])
        return bool(taken)

    def _answer(self, service: Any) -> bool:
        request, header = service.handle.service_take_request(service.srv_type.Request)
        if header is None:
            return False
        if handler := self._handlers.get(service):
            handler(request, lambda response: service.send_response(response, header))
        else:
            service.send_response(service.callback(request, service.srv_type.Response()), header)
        return True

    def _everything(self) -> _WaitSet:
        entities = list(self._node.subscriptions), list(self._node.services)
        if not self._whole_set or (self._whole_set.subscriptions, self._whole_set.services) != entities:
            self._whole_set = _WaitSet(self._node, *entities)
            urgent = [[each for each in kind if each in self._urgent] for kind in entities]
            self._turn_set = _WaitSet(self._node, *urgent) if self._urgent else None
        return self._whole_set
