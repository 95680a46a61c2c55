"""Items that must stay together, and the groups of them that must stay apart."""

from eddyline.archive import storable

Pair = tuple[int, int]


@storable("cdbdstream-groups")
class Groups:
    """A group goes by the name of one of its members."""

    def __init__(self) -> None:
        self.of: dict[int, int] = {}  # item -> its group
        self.members: dict[int, list[int]] = {}
        self.foes: dict[int, dict[int, Pair]] = {}  # group -> group -> two items that part them

    def find(self, item: int) -> int:
        """The group of an item. A new item starts one."""
        if item not in self.of:
            self.of[item], self.members[item], self.foes[item] = item, [item], {}
        return self.of[item]

    def together(self, a: int, b: int) -> bool:
        return self.find(a) == self.find(b)

    def apart(self, a: int, b: int) -> bool:
        return self.find(b) in self.foes[self.find(a)]

    def join(self, a: int, b: int) -> Pair:
        """Join the groups of two items that are not apart. Returns the lost name and the kept."""
        lost, kept = sorted((self.find(a), self.find(b)), key=lambda name: len(self.members[name]))
        if lost != kept:
            self.of |= dict.fromkeys(self.members[lost], kept)
            self.members[kept] += self.members.pop(lost)
            for foe, pair in self.foes.pop(lost).items():
                del self.foes[foe][lost]
                self.foes[foe][kept] = self.foes[kept][foe] = pair
        return lost, kept

    def part(self, a: int, b: int) -> None:
        """Set apart the groups of two items that are not together."""
        first, second = self.find(a), self.find(b)
        self.foes[first][second] = self.foes[second][first] = a, b

    def contradiction(self, must: list[Pair], cannot: list[Pair]) -> Pair | None:
        """A cannot-link, new or old, whose items would be together after these must-links."""
        trial = Groups()
        for a, b in must:
            trial.join(self.of.get(a, a), self.of.get(b, b))
        old = [pair for group in trial.of for pair in self.foes.get(group, {}).values()]
        for a, b in cannot + old:
            if trial.together(self.of.get(a, a), self.of.get(b, b)):
                return a, b
        return None

    def keep(self, groups: set[int]) -> None:
        """Forget all other groups."""
        for group in self.members.keys() - groups:
            for item in self.members.pop(group):
                del self.of[item]
            for foe in self.foes.pop(group):
                del self.foes[foe][group]
