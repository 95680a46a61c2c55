"""Spark on this machine alone: on loopback, with the application's UI off.

The master and workers of a local cluster have status pages that no setting turns off.
"""

import os
import sys
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession


def local_session(master, folder, **settings):
    home = folder / "home"  # not the installed one, since workers write their logs there
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__path__[0], name))
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="localhost",
        SPARK_HOME=str(home),
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.killEnabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        **settings,
    }
    return SparkSession.builder.master(master).config(map=settings).getOrCreate()
