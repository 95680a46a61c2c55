"""Who is on the network, and each workstation's habits. Addresses are 32-bit integers."""

from ipaddress import IPv4Address

import numpy as np
from numpy.random import Generator

from eddyline.kernels.arrays import Ints

MINUTE, HOUR, DAY = 60.0, 3600.0, 86_400.0
MAX_HOSTS = 50_000

DIRECTORY, MAIL, FILES, INTRANET, WEBSITE, VAULT, PRINTER, MONITOR, WIKI_SERVER = SERVERS = [
    int(IPv4Address("10.0.0.10")) + number for number in range(9)
]
UPSTREAM_DNS, UPSTREAM_NTP = int(IPv4Address("192.0.2.53")), int(IPv4Address("192.0.2.123"))

_SITES = 30_000


def workstation_address(number: Ints) -> Ints:
    """Subnets of 200 workstations each, from 10.1.0.20."""
    return int(IPv4Address("10.1.0.20")) + number // 200 * 256 + number % 200


def visitors(rng: Generator, count: int) -> Ints:
    """Clients on the internet, from 100.64.0.0/10."""
    return int(IPv4Address("100.64.0.0")) + rng.integers(1, 2**22 - 1, count)


class Network:
    def __init__(self, rng: Generator, hosts: int) -> None:
        # Each of these is (hosts,).
        self.workstations = workstation_address(np.arange(hosts))
        self.diligence = rng.lognormal(-0.1, 0.45, hosts)  # multiplies every rate of the user's
        self.arrival = rng.normal(8.6, 0.8, hosts).clip(6, 11) * HOUR  # usual time of day
        self.always_on = rng.random(hosts) < 0.5
        self.administrator = np.arange(hosts) % 40 == 1
        self.booted = -rng.uniform(0, DAY, hosts)  # its timers count from here

        # (sites,) servers on the internet from 198.18.0.0/15, the most popular first
        self.sites = int(IPv4Address("198.18.0.1")) + rng.choice(2**17 - 2, _SITES, replace=False)
        self.favourites = self.sites[rng.integers(20, 2000, (hosts, 8))]  # (hosts, 8)
        # Some users run a program that polls a server which hardly anyone else uses.
        self.has_own_program = rng.random(hosts) < 0.05

    def popular_sites(self, rng: Generator, count: int, among: int = _SITES) -> Ints:
        """Sites by Zipf's law: a few take most visits, and the tail never runs out."""
        return self.sites[(among ** rng.random(count) ** 1.3).astype(np.int64) - 1]

    def obscure_site(self, rng: Generator) -> int:
        return int(rng.choice(self.sites[_SITES // 2 :]))
