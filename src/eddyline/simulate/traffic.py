"""The benign traffic of an office. Times are seconds since midnight on the first Monday."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import ArrayLike

from eddyline.kernels.arrays import Floats, Ints, Mask
from eddyline.simulate import network as net
from eddyline.simulate import services
from eddyline.simulate.network import DAY, HOUR, MINUTE, Network
from eddyline.simulate.services import Service, connections

_HOSTS_A_SPELL = 256  # a larger office has its day cut into spells, to bound memory


def traffic(
    rng: Generator, network: Network, seconds: float
) -> Iterator[tuple[float, pl.DataFrame]]:
    """Successive spells of traffic, each with a time before which no later spell starts a row."""
    hosts = len(network.workstations)
    for midnight in np.arange(0, seconds, DAY):
        weekend = midnight // DAY % 7 >= 5
        present = rng.random(hosts) < (0.05 if weekend else 0.93)
        arrive = midnight + network.arrival + rng.normal(0, 20 * MINUTE, hosts)
        leave = arrive + present * rng.normal(8.7, 0.9, hosts).clip(4, 11) * HOUR
        edges = np.linspace(midnight, midnight + DAY, 2 + hosts // _HOSTS_A_SPELL)
        for start, end in pairwise(edges):
            if start < seconds:
                spell = _Spell(rng, network, start, end, arrive, leave)
                parts = [*spell.browsing(), *spell.work(), *spell.timers(), *spell.servers()]
                yield end, pl.concat([*parts, spell.new_service(since=0.45 * seconds)])


class _Spell:
    """A stretch of one day. `arrive` and `leave` are (hosts,), and equal for an absent user."""

    def __init__(
        self,
        rng: Generator,
        network: Network,
        start: float,
        end: float,
        arrive: Floats,
        leave: Floats,
    ) -> None:
        self.rng, self.network = rng, network
        self.start, self.end, self.arrive, self.leave = start, end, arrive, leave

    def browsing(self) -> Iterator[pl.DataFrame]:
        """A page is a burst of connections to its site and to the third parties that it embeds."""
        rng, network = self.rng, self.network
        ts, host = self._actions(per_hour=7)
        favourite = network.favourites[host, rng.integers(0, 8, len(ts))]
        site = np.where(rng.random(len(ts)) < 0.35, favourite, network.popular_sites(rng, len(ts)))
        page = np.repeat(np.arange(len(ts)), np.ceil(rng.lognormal(1.3, 0.8, len(ts))).astype(int))
        count = len(page)
        ts, src = ts[page] + rng.exponential(1.5, count), network.workstations[host[page]]
        dst = np.where(rng.random(count) < 0.45, site[page], network.popular_sites(rng, count, 400))

        asked = rng.random(count) < 0.6
        yield connections(rng, services.DNS, ts[asked], src[asked], net.DIRECTORY)
        uncached = ts[asked & (rng.random(count) < 0.15)] + 0.001
        yield connections(rng, services.DNS, uncached, net.DIRECTORY, net.UPSTREAM_DNS)
        for service, chosen in (
            (services.HTTP, dst % 10 == 0),
            (services.QUIC, dst % 10 == 1),
            (services.HTTPS, dst % 10 > 1),
        ):
            yield connections(rng, service, ts[chosen] + 0.03, src[chosen], dst[chosen])

    def work(self) -> Iterator[pl.DataFrame]:
        rng, network = self.rng, self.network
        for service, server, per_hour in (
            (services.SMB, net.FILES, 4),
            (services.HTTPS, net.INTRANET, 4),
            (services.KERBEROS, net.DIRECTORY, 2),
            (services.LDAP, net.DIRECTORY, 1),
            (services.SUBMISSION, net.MAIL, 1),
            (services.PRINT, net.PRINTER, 0.15),
            (services.UPLOAD, network.sites[3], 0.3),
            (services.CALL, network.sites[7], 0.1),
        ):
            yield self._from_hosts(service, *self._actions(per_hour), server)
        for service in (services.SSH, services.RDP):
            ts, host = self._actions(network.administrator * 0.8)
            yield self._from_hosts(service, ts, host, rng.choice(net.SERVERS, len(ts)))

    def timers(self) -> Iterator[pl.DataFrame]:
        network, everyone = self.network, np.ones_like(self.network.always_on)
        for service, server, period in (
            (services.NTP, net.DIRECTORY, 1024),
            (services.IMAP, net.MAIL, 15 * MINUTE),
            (services.POLL, network.sites[5], 10 * MINUTE),
            (services.DNS, net.DIRECTORY, 30 * MINUTE),
            (services.HTTP, network.sites[11], HOUR),
        ):
            yield self._from_hosts(service, *self._ticks(period, everyone), server)
        ts, host = self._ticks(30 * MINUTE, network.has_own_program)
        yield self._from_hosts(services.POLL, ts, host, network.favourites[host, 0])

    def servers(self) -> Iterator[pl.DataFrame]:
        rng, network = self.rng, self.network
        ts = self._arrivals(per_host_and_day=6)
        pages = rng.geometric(0.3, len(ts))
        ts, visitor = np.repeat(ts, pages), np.repeat(net.visitors(rng, len(ts)), pages)
        ts += rng.exponential(20, len(ts))
        yield connections(rng, services.HTTPS, ts, visitor, net.WEBSITE)
        ts = self._arrivals(per_host_and_day=10)
        yield connections(rng, services.SMTP, ts, network.popular_sites(rng, len(ts)), net.MAIL)
        ts = self._arrivals(per_host_and_day=4)
        yield connections(rng, services.SMTP, ts, net.MAIL, network.popular_sites(rng, len(ts)))
        yield connections(rng, services.NTP, self._every(1024, 7), net.DIRECTORY, net.UPSTREAM_NTP)
        for turn, server in enumerate((net.DIRECTORY, net.MAIL, net.FILES, net.INTRANET)):
            ts = self._every(5 * MINUTE, turn)
            yield connections(rng, services.PING, ts, net.MONITOR, server)
            ts = np.repeat(self._every(DAY, 2 * HOUR + turn * 15 * MINUTE), 6)
            ts += rng.uniform(0, 10 * MINUTE, len(ts))
            yield connections(rng, services.BACKUP, ts, server, net.VAULT)

    def new_service(self, since: float) -> pl.DataFrame:
        """A wiki, which a third of the office takes up."""
        ts, host = self._actions(3.0 * (np.arange(len(self.arrive)) % 3 == 0))
        return self._from_hosts(services.WIKI, ts[ts >= since], host[ts >= since], net.WIKI_SERVER)

    def _from_hosts(self, service: Service, ts: Floats, host: Ints, dst: ArrayLike) -> pl.DataFrame:
        return connections(self.rng, service, ts, self.network.workstations[host], dst)

    def _actions(self, per_hour: float | Floats) -> tuple[Floats, Ints]:
        """The times and hosts of something that users do at random while at their desks."""
        first, last = self.arrive.clip(self.start, self.end), self.leave.clip(self.start, self.end)
        counts = self.rng.poisson(per_hour * self.network.diligence * (last - first) / HOUR)
        host = np.repeat(np.arange(len(counts)), counts)
        return self.rng.uniform(first[host], last[host]), host

    def _ticks(self, period: float, running: Mask) -> tuple[Floats, Ints]:
        """The times and hosts of a timer, which fires while its workstation is switched on."""
        turns = np.arange(self.start // period, self.end // period + 1)
        host = np.repeat(np.flatnonzero(running), len(turns))
        ts = np.tile(turns, running.sum()) * period + self.network.booted[host] % period
        on = self.network.always_on[host] | ((self.arrive[host] <= ts) & (ts < self.leave[host]))
        kept = on & (self.start <= ts) & (ts < self.end)
        return ts[kept] + self.rng.exponential(0.3, kept.sum()), host[kept]

    def _every(self, period: float, offset: float) -> Floats:
        """The times of a server's timer."""
        first, last = np.ceil((np.array([self.start, self.end]) - offset) / period)
        ts: Floats = offset + np.arange(first, last) * period
        return ts + self.rng.exponential(0.05, len(ts))

    def _arrivals(self, per_host_and_day: float) -> Floats:
        """Random times that peak in the early afternoon and never stop."""
        peak = 1.7 * per_host_and_day * len(self.arrive) * (self.end - self.start) / DAY
        ts = self.rng.uniform(self.start, self.end, self.rng.poisson(peak))
        return ts[self.rng.random(len(ts)) < 0.6 + 0.4 * np.cos(2 * np.pi * (ts - 13 * HOUR) / DAY)]
