"""A topic's address, and clients that keep their settings' secrets out of every message."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer

from eddyline.errors import InputError
from eddyline.run.config import KAFKA

_Client = TypeVar("_Client", Consumer, Producer)

_ADDRESS = re.compile(rf"{KAFKA}([-\w.:,\[\]]+)/([-\w.]{{1,249}})", re.ASCII)
_SECRET = re.compile(r"password|passphrase|secret|key|pem|jaas|oauth|username")


@dataclass(frozen=True)
class Topic:
    brokers: str
    name: str
    settings: Mapping[str, Any] = field(repr=False)  # librdkafka's

    @classmethod
    def at(cls, address: str, settings: Mapping[str, Any]) -> Self:
        if not (parts := _ADDRESS.fullmatch(address)):  # which is not shown: it may hold a password
            raise InputError(
                f"a Kafka address is {KAFKA}HOST:PORT/TOPIC; credentials go in --config"
            )
        return cls(parts[1], parts[2], settings)

    def __str__(self) -> str:
        return f"{KAFKA}{self.brokers}/{self.name}"

    def client(
        self,
        kind: type[_Client],
        on_error: Callable[[str], None],
        defaults: Mapping[str, Any],
        fixed: Mapping[str, Any],
    ) -> _Client:
        """The user's settings win over `defaults` only."""
        explained = False

        def hear(error: KafkaError) -> None:
            """That all brokers are down follows any real reason, and must not take its place."""
            nonlocal explained
            if error.code() != KafkaError._ALL_BROKERS_DOWN:
                explained = True
                on_error(self.redacted(error.str()))
            elif not explained:
                on_error("the brokers hang up; do they need security.protocol in [kafka]?")

        ours = {
            "bootstrap.servers": self.brokers,
            "error_cb": hear,
            "log_level": 0,  # librdkafka's own log would go to standard error unredacted
        }
        try:
            return kind({**defaults, **self.settings, **fixed, **ours})
        except KafkaException as error:
            raise InputError(f"[kafka]: {self.redacted(error.args[0].str())}") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"[kafka]: {self.redacted(str(error))}") from None

    def redacted(self, message: str) -> str:
        secrets = [str(v) for key, v in self.settings.items() if v and _SECRET.search(key.lower())]
        for secret in sorted(secrets, key=len, reverse=True):
            message = message.replace(secret, "***")
        return message
