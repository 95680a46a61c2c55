"""A topic's address, and clients that keep their settings' secrets out of every message."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from eddyline.errors import InputError
from eddyline.run.extras import import_extra

SCHEME = "kafka://"

_ADDRESS = re.compile(rf"{SCHEME}([-\w.:,\[\]]+)/([-\w.]{{1,249}})", re.ASCII)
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
                f"a Kafka address is {SCHEME}HOST:PORT/TOPIC; credentials go in --config"
            )
        return cls(parts[1], parts[2], settings)

    def __str__(self) -> str:
        return f"{SCHEME}{self.brokers}/{self.name}"

    def client(
        self,
        kind: str,
        on_error: Callable[[str], None],
        defaults: Mapping[str, Any],
        fixed: Mapping[str, Any],
    ) -> Any:
        """A "Consumer" or a "Producer". The user's settings win over `defaults` only."""
        library = import_extra("confluent_kafka", "kafka")
        ours = {
            "bootstrap.servers": self.brokers,
            "error_cb": lambda error: on_error(self.redacted(error.str())),
            "log_level": 0,  # librdkafka's own log would go to standard error unredacted
        }
        try:
            return getattr(library, kind)({**defaults, **self.settings, **fixed, **ours})
        except library.KafkaException as error:
            raise InputError(f"[kafka]: {self.redacted(error.args[0].str())}") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"[kafka]: {self.redacted(str(error))}") from None

    def redacted(self, message: str) -> str:
        secrets = [str(v) for key, v in self.settings.items() if v and _SECRET.search(key.lower())]
        for secret in sorted(secrets, key=len, reverse=True):
            message = message.replace(secret, "***")
        return message
