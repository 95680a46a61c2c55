"""From the bytes of a log to flow records."""

from eddyline.formats.catalog import FORMAT_NAMES
from eddyline.formats.ledger import Ledger, Rejection, printable
from eddyline.formats.parser import Parser
from eddyline.formats.reader import FlowReader, read_flows
from eddyline.formats.writer import TableWriter

__all__ = [
    "FORMAT_NAMES",
    "FlowReader",
    "Ledger",
    "Parser",
    "Rejection",
    "TableWriter",
    "printable",
    "read_flows",
]
