"""Context features by their definitions: each is a fresh sum over the whole history."""

import ipaddress
import itertools
import math
import statistics
from types import SimpleNamespace

MINUTE, HOUR, DAY = 60, 3600, 86_400
LONG = 6 * HOUR


def clock(timestamps):
    """Elapsed seconds and a believable timestamp per record, in a log that never goes back."""
    seen, now, elapsed = [], None, 0.0
    for ts in timestamps:
        seen += [] if ts is None else [ts]
        if len(seen) >= 5:
            median = statistics.median(seen[-5:])
            elapsed += 0 if now is None else min(max(median - now, 0), DAY)
            now = median if now is None else max(now, median)
        yield elapsed, now if ts is None or (now is not None and abs(ts - now) > DAY) else ts


def context(frame, home):
    history = []
    for row, (now, ts) in zip(frame.to_dicts(), clock(frame["ts"]), strict=True):
        flow = SimpleNamespace(**row | {"now": now, "ts": ts})
        flow.port = flow.proto == "tcp", flow.proto == "udp", flow.dst_port
        flow.opens = flow.src_bytes is not None or flow.dst_bytes is None
        flow.failed = flow.opens and flow.state in ("S0", "REJ")
        flow.sent, flow.received = flow.src_bytes or 0, flow.dst_bytes or 0
        if flow.src_ip and flow.dst_ip:
            history.append(flow)
        yield _features(flow, history if flow.src_ip and flow.dst_ip else [flow], home)


def _features(flow, history, home):
    def sharing(*names):
        return [old for old in history if all(vars(old)[n] == vars(flow)[n] for n in names)]

    def total(flows, scale, amount):
        return sum(amount(old) * math.exp((old.now - flow.now) / scale) for old in flows)

    def distinct(flows, scale, *names):
        latest = {tuple(vars(old)[name] for name in names): old for old in flows}
        return total(latest.values(), scale, lambda _: 1)

    def inside(address):
        return bool(address) and ipaddress.ip_address(address) in ipaddress.ip_network(home)

    source, sweep, pair = sharing("src_ip"), sharing("src_ip", "port"), sharing("src_ip", "dst_ip")
    service, channel = sharing("dst_ip", "port"), sharing("src_ip", "dst_ip", "port")
    opened = [old for old in channel if old.opens]

    flow.first = len(pair) == 1 or flow.now - pair[-2].now > HOUR
    remembered = len(service) > 1 and flow.now - service[-2].now < LONG and service[-2].answered
    flow.answered = (flow.opens and not flow.failed) or remembered
    flow.dead = flow.failed and not flow.answered
    sizes = [old.sent + old.received for old in opened[-2:]]
    login = flow.proto == "tcp" and flow.dst_port in (21, 22, 23, 3389, 5900)
    flow.repeat = login or (
        flow.proto == "tcp" and len(sizes) == 2 and abs(sizes[1] - sizes[0]) < sizes[0] * 0.05
    )
    clients = distinct(service, HOUR, "src_ip")
    peers = [old for old in service if clients < 3.5 or old.src_ip != flow.src_ip]
    average_use = max(total(peers, HOUR, lambda old: old.opens) / (clients - (clients >= 3.5)), 10)
    upload = total(channel, HOUR, lambda old: old.sent - old.received)
    beats, period = _rhythm(opened, flow.now)
    began_later = channel[0].now > 3 * period + 5 * MINUTE
    return {
        "source_rate": total(source, MINUTE, lambda old: old.opens),
        "source_failures": flow.failed * total(source, MINUTE, lambda old: old.failed),
        "dead_ends": flow.dead * distinct([o for o in source if o.dead], LONG, "dst_ip", "port"),
        "hosts_minute": distinct(sweep, MINUTE, "dst_ip"),
        "inside_hosts": inside(flow.dst_ip)
        and distinct([old for old in sweep if inside(old.dst_ip)], HOUR, "dst_ip"),
        "ports_minute": distinct(pair, MINUTE, "port"),
        "ports_hour": distinct(pair, HOUR, "port"),
        "repeats": total(opened, HOUR, lambda old: old.repeat) * (login or began_later),
        "heavy_use": max(total(opened, HOUR, lambda _: 1) / average_use, 1),
        "upload": 0 if inside(flow.dst_ip) else max(upload, 0),
        "beats": beats / clients * began_later,
        "clients": min(clients, 5),
        "newcomers": flow.first * total(sharing("dst_ip"), MINUTE, lambda old: old.first),
        "probers": flow.dead * distinct([o for o in sharing("dst_ip") if o.dead], LONG, "src_ip"),
        "first_contact": flow.first,
        "direction": inside(flow.src_ip) - inside(flow.dst_ip),
        "time": flow.now,
        "ts": flow.ts,
    }


def _rhythm(flows, now):
    beats = period = 0
    for before, after in itertools.pairwise(flows):
        beats *= math.exp((before.now - after.now) / LONG)
        if None in (before.ts, after.ts) or (gap := abs(after.ts - before.ts)) < min(
            period / 20, 2
        ):
            continue
        if period >= 5 and abs(gap - period) <= 0.55 * period:
            beats += 1
            period += (gap - period) / min(beats + 1, 8)
        else:
            beats /= 2
            period = gap if beats < 1 else period
    return beats and beats * math.exp((flows[-1].now - now) / LONG), period
