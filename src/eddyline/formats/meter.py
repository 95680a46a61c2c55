"""A script that writes the flows of a capture as tab-separated lines.

NFStream forks, pins its caller to a core and swallows Ctrl-C, so it gets a process of its own.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from typing import Any

FLAGS = {"fin": 1, "syn": 2, "rst": 4, "psh": 8, "ack": 16}
IP_BYTES = 1  # NFStream's accounting mode


def record(flow: Any) -> dict[str, object]:
    def flags(direction: str) -> int:
        return sum(
            bit for flag, bit in FLAGS.items() if getattr(flow, f"{direction}_{flag}_packets")
        )

    guessed = flow.application_is_guessed
    return {
        "ts": flow.bidirectional_first_seen_ms / 1000,
        "duration": flow.bidirectional_duration_ms / 1000,
        **{field: getattr(flow, field) for field in ("src_ip", "src_port", "dst_ip", "dst_port")},
        "proto": flow.protocol,
        "service": "-" if guessed else flow.application_name.partition(".")[0].lower(),
        "src_bytes": flow.src2dst_bytes,
        "dst_bytes": flow.dst2src_bytes,
        "src_packets": flow.src2dst_packets,
        "dst_packets": flow.dst2src_packets,
        "flags": flags("src2dst"),
        "dst_flags": flags("dst2src"),
    }


def stop(*_: object) -> None:
    for worker in multiprocessing.active_children():
        worker.kill()
    os._exit(1)


def stop_if_worker_dies() -> None:
    """NFStream would wait for ever."""
    while not (workers := multiprocessing.active_children()):
        time.sleep(0.01)
    workers[0].join()
    if workers[0].exitcode:
        stop()


def main(path: str) -> None:
    from nfstream import NFStreamer

    signal.signal(signal.SIGTERM, stop)
    threading.Thread(target=stop_if_worker_dies, daemon=True).start()
    flows = NFStreamer(path, n_meters=1, accounting_mode=IP_BYTES, statistical_analysis=True)
    for number, cells in enumerate(map(record, flows)):
        if number == 0:
            sys.stdout.write("\t".join(cells) + "\n")
        sys.stdout.write("\t".join(map(str, cells.values())) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
