"""Which stored incidents the allow rules hide."""

from collections.abc import Sequence

from eddyline.detect.feedback.allow import AllowRule
from eddyline.store import Query, Store


class Allowed:
    """An incident is read again only if it has changed, or the rules have."""

    def __init__(self) -> None:
        self.hidden: dict[AllowRule, set[str]] = {}  # ids, some of incidents that are gone
        self._read: float | None = None  # the store's `last_change` at the latest update

    def update(self, store: Store, rules: Sequence[AllowRule]) -> None:
        if list(self.hidden) != list(dict.fromkeys(rules)):
            self.hidden, self._read = {rule: set() for rule in rules}, None
        if (latest := store.incidents.last_change()) == self._read:
            return
        for rule, ids in self.hidden.items():
            # An incident never loses an address, so one that was hidden is among these.
            query = Query(address=rule.src or rule.dst or rule.address, changed_after=self._read)
            for incident in store.incidents.each(query):
                (ids.add if rule.hides(incident) else ids.discard)(incident.id)
        self._read = latest

    def rule_for(self, incident: str) -> str | None:
        return next((rule.describe() for rule, ids in self.hidden.items() if incident in ids), None)

    @property
    def ids(self) -> list[str]:
        return list(set().union(*self.hidden.values()))
