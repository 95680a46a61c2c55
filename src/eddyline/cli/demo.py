"""eddyline demo"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from eddyline.cli import options
from eddyline.cli.detect import detect


def demo(
    hosts: Annotated[int, Option(help="Workstations in the office.")] = 50,
    days: Annotated[float, Option(help="Days of traffic.")] = 3,
    seed: Annotated[int, Option(help="Another seed gives another office.")] = 0,
    log: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the Zeek log, with labels, in a new file.")
    ] = None,
    scores: options.Scores = None,
    incidents: options.Incidents = None,
) -> None:
    """Generate an office's Zeek log with attacks in it, and run the detector on that."""
    from eddyline.cli.terminal import out, say
    from eddyline.errors import InputError
    from eddyline.simulate import Office, write_zeek

    if log and log.exists():
        raise InputError(f"{log} exists already")
    office = Office(hosts, days, seed)
    say(f"Generating {days:g} days of an office with {hosts} workstations")
    with TemporaryDirectory() as folder:
        log = log or Path(folder, "conn.log")
        write_zeek(office.batches(), log, labels=True)
        detect([str(log)], scores=scores, incidents=incidents)
    out.print("The attacks that were planted, of which the detector was told nothing:")
    for attack in office.attacks:
        source, target = attack.attacker or "many hosts", attack.victim or "many hosts"
        out.print(f"  {attack.kind:18} from {source} to {target}")
