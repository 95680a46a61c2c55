from ipaddress import IPv6Address, ip_network

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eddyline.detect.context.addresses import MISSING, PRIVATE, identify, parse_networks
from eddyline.errors import InputError

groups = st.lists(st.sampled_from([0, 0, 1, 0xABC, 0xFFFF]), min_size=8, max_size=8)
gappy_ipv6 = groups.map(lambda values: IPv6Address(":".join(f"{value:x}" for value in values)))


@given(st.ip_addresses() | gappy_ipv6, st.integers(0, 128), st.integers(0, 127))
def test_membership_agrees_with_the_standard_library(address, prefix, bit):
    network = ip_network((address, prefix % (address.max_prefixlen + 1)), strict=False)
    other = type(address)(int(address) ^ 1 << bit % address.max_prefixlen)
    names = pl.Series([str(address), address.exploded.upper(), str(other)])
    keys, inside = identify(names, parse_networks([str(network)]))
    assert keys[0] == keys[1] != keys[2]
    assert inside.tolist() == [True, True, other in network]


def test_only_private_ranges_are_inside_by_default():
    home = ["10.1.2.3", "172.31.0.1", "169.254.1.1", "fd00::1", "fe80::1", "::ffff:192.168.0.1"]
    away = ["172.32.0.1", "100.64.0.1", "198.18.0.1", "240.0.0.1", "2001:db8::1"]
    _, inside = identify(pl.Series(home + away), parse_networks(PRIVATE))
    assert inside.tolist() == [True] * len(home) + [False] * len(away)


def test_other_text_is_a_name_of_its_own_in_no_network():
    names = ["printer", "büro", "10.0.0", "10.0.0.256", "10.0.0.1.", "1::2::3", ":::", "1:2", "."]
    names += ["00:1b:44:11:3a:b7", "12345::", "1:2:3:4:5:6:7:", "1.2.3.4.5.6.7.8.9.10.11.12"]
    keys, inside = identify(pl.Series([None, "", *names]), parse_networks(["::/0"]))
    assert keys[0] == keys[1] == MISSING
    assert len(set(keys)) == len(names) + 1
    assert not inside.any()


def test_keys_are_part_of_the_saved_format():
    keys, _ = identify(pl.Series(["10.0.0.1", "fe80::1", "printer"]), parse_networks([]))
    assert keys.tolist() == [969060191337387943, 4814506999660130015, 5197936200779338905]


def test_a_wrong_network_is_named():
    with pytest.raises(InputError, match="'10/33' is not a network"):
        parse_networks(["10/33"])
