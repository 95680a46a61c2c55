"""A generated office network, with attacks in it."""

from eddyline.simulate.attacks import ALL, Attack
from eddyline.simulate.office import Office
from eddyline.simulate.zeek import write_zeek

__all__ = ["ALL", "Attack", "Office", "write_zeek"]
