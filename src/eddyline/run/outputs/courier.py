"""A thread that carries one output's incidents from the outbox to their sink."""

import threading
import time
from pathlib import Path

from eddyline.detect.incidents.incident import Incident
from eddyline.errors import InputError
from eddyline.run.config import Output
from eddyline.run.outputs.ecs import to_ecs
from eddyline.run.outputs.sinks import sink_for
from eddyline.run.source import Notify
from eddyline.store import Store

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
_LAST_PAUSES = (0.25, 0.5, 1.0, 2.0)  # between the tries that follow a dismissal


class Courier(threading.Thread):
    """An incident leaves the outbox after its sink has it, so a crash between sends it twice."""

    def __init__(self, output: Output, folder: Path, notify: Notify) -> None:
        super().__init__(name=output.name, daemon=True)
        self._sink, self._folder, self._notify = sink_for(output), folder, notify
        self._encode = to_ecs if output.schema == "ecs" else Incident.to_json
        self._woken, self._dismissed = threading.Event(), threading.Event()

    def wake(self) -> None:
        self._woken.set()

    def dismiss(self) -> None:
        """Have it end when the outbox is empty, or after a few more failures."""
        self._dismissed.set()
        self.wake()

    def run(self) -> None:
        pause, number, last_pauses = 0.0, 0, list(_LAST_PAUSES)
        with Store(self._folder) as store:
            while True:
                self._woken.clear()
                dismissed = self._dismissed.is_set()
                try:
                    # One that failed goes to the back, so that it holds up no other.
                    if waiting := store.outbox.peek(self.name, after=number):
                        number, incident = waiting
                        self._sink.send(incident.id, self._encode(incident))
                        store.outbox.confirm(number)
                except (OSError, InputError) as error:
                    if not pause:
                        self._notify(f"output {self.name} is down ({error}); its incidents wait")
                    pause = min(2 * pause or _FIRST_PAUSE, _LONGEST_PAUSE)
                    if not dismissed:
                        self._dismissed.wait(pause)
                    elif last_pauses:
                        time.sleep(last_pauses.pop(0))
                    else:
                        return
                    continue
                if pause:
                    self._notify(f"output {self.name} is up again")
                pause = 0.0
                if not waiting:
                    if dismissed:
                        return
                    self._woken.wait()
