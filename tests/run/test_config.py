import re
from pathlib import Path

import pytest

from eddyline import InputError
from eddyline.run.config import load_config

ROOT = Path(__file__).parents[2]


def load(text):
    (path := Path("c.toml")).write_text(text, "utf-8")
    return load_config(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("retension_days = 5", "'retension_days'; did you mean 'retention_days'"),
        ("[outputs.siem]\nshema = 'ecs'", r"'shema' in \[outputs.siem\]; did you mean 'schema'"),
        ("[[allow]]\nprot = 22", "'prot'"),
        ("silence_seconds = nan", "positive number"),
        ("outputs.siem.to = 'ftp://127.0.0.1/x'", "must be a file, or"),
        ("outputs.siem.to = 'https://me:hush@127.0.0.1/x'", "no user name"),
        ("outputs.siem.to = 'http://[::1/x'", "must be a file, or"),
        ("outputs.siem.to = 'http://127.0.0.1:99999/x'", "must be a file, or"),
        ("outputs.siem.to = 'http://127.0.0.1/\u00e9'", "ASCII"),
        ('outputs.siem.to = "a\\u0000"', "must be a file, or"),
        ('outputs.siem = {to = "http://127.0.0.1", headers.Key = "hush\\n"}', "header 'Key'"),
        ('outputs.siem = {to = "http://127.0.0.1", headers."Key:" = "hush"}', "header 'Key:'"),
        ("outputs.siem = 'x'", "must be a table"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError, match=message) as error:
        load(text)
    assert "hush" not in str(error.value)


def test_an_output_may_have_kafka_settings_of_its_own():
    config = load("kafka.client.id = 'a'\noutputs = {x.to = 'x', y = {to = 'y', kafka.acks = 1}}")
    assert [output.kafka for output in config.outputs] == [{"client.id": "a"}, {"acks": 1}]


@pytest.mark.parametrize("page", ["running.md", "kafka-and-outputs.md"])
def test_the_examples_in_the_docs_load(page):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert list(map(load, examples))
