import os
import shutil

import pytest

from benchmarks.spark_session import local_session


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Two executor processes, so that every test holds across processes."""
    if not (os.environ.get("CI") or os.environ.get("JAVA_HOME") or shutil.which("java")):
        pytest.skip("Spark needs Java")
    with local_session("local-cluster[2,1,1024]", tmp_path_factory.mktemp("spark")) as session:
        yield session
