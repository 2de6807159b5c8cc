"""What the settings of a topic must be, whoever made it."""

import logging
from collections.abc import Collection, Iterator, Mapping
from math import inf
from typing import Any, NamedTuple

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from ...core.errors import SkipstreamError
from .connection import Connection
from .reader import offset_ranges
from .topics import DAY_MS, ERASABLE, TOPICS

# What each topic holds that exists nowhere else, and for how many milliseconds Kafka must keep it.
_STATE = {
    "models": ("the published models", inf),
    "watchlist": ("the watch list", inf),
    "windows": ("the trends' windows and baselines", inf),
    "feedback": ("people's labels", inf),
    "notified": ("the record of which alerts were sent", inf),
    "feeds": ("each feed's position", inf),
    "deletions": ("deletions of posts that are still stored", 7 * DAY_MS),
    "digests": ("counts that the trends have yet to add up", DAY_MS / 24),
}
_LEAST_RETAINED_BYTES = 1 << 30  # where state need not be kept for ever
_WITHOUT_KEYS = ("digests", "shadow")
_LARGEST_BATCHES = {"models": 600_000, "digests": 800_000, "windows": 1_000_000, "trends": 300_000}
LEAST_MESSAGE_BYTES, DEFAULT_MESSAGE_BYTES = 1000, 1_048_588

log = logging.getLogger(__package__)

Configs = Mapping[str, str]


class Mistake(NamedTuple):
    """A setting that loses state or stops a worker is fatal. Any other is only unwise."""

    harm: str  # a phrase that follows the topic's name
    mend: Mapping[str, Any]
    is_fatal: bool = True


def mistakes(name: str, configs: Configs) -> Iterator[Mistake]:
    """
    >>> next(mistakes("models", {"cleanup.policy": "delete", "retention.ms": "604800000"}))
    Mistake(harm='would lose the published models', mend={'cleanup.policy': 'compact'}, is_fatal=True)
    """
    wanted, policy = TOPICS[name].configs, configs.get("cleanup.policy", "")
    if name in _STATE and _expires_before(configs, _STATE[name][1]):
        yield Mistake(f"would lose {_STATE[name][0]}", lasting_settings(name))
    elif wanted.get("cleanup.policy") == "compact" and "compact" not in policy:
        yield Mistake("grows without end", lasting_settings(name), is_fatal=False)
    if name in _WITHOUT_KEYS and "compact" in policy:
        mend = {"cleanup.policy": "delete"} | lasting_settings(name)
        yield Mistake("is compacted, so it would refuse records with no key", mend)
    least = _LARGEST_BATCHES.get(name, LEAST_MESSAGE_BYTES)
    if int(configs.get("max.message.bytes", least)) < least:
        yield Mistake(
            f"would refuse a batch of {least:,} bytes", {"max.message.bytes": DEFAULT_MESSAGE_BYTES}
        )
    if name in _STATE and configs.get("unclean.leader.election.enable") == "true":
        harm = f"can lose {_STATE[name][0]} with a broker"
        yield Mistake(harm, {"unclean.leader.election.enable": "false"}, is_fatal=False)
    lag = "max.compaction.lag.ms"
    if lag in wanted and ("compact" not in policy or int(configs.get(lag, 0)) > ERASABLE[lag]):
        mend = {lag: ERASABLE[lag]} if "compact" in policy else ERASABLE
        yield Mistake("keeps the text of deleted posts", mend, is_fatal=False)


def lasting_settings(name: str) -> dict[str, Any]:
    """The settings under which a topic keeps its state for long enough."""
    wanted = TOPICS[name].configs
    if "retention.ms" in wanted:
        return {"retention.ms": wanted["retention.ms"], "retention.bytes": -1}
    return {"cleanup.policy": "compact"}


def is_kept_for_ever(name: str) -> bool:
    return name in _STATE and _STATE[name][1] == inf


def _expires_before(configs: Configs, least_ms: float) -> bool:
    """Retention applies under the policy `compact,delete` too. A negative limit is none."""
    kept_ms, kept_bytes = (int(configs.get(f"retention.{unit}", -1)) for unit in ("ms", "bytes"))
    least_bytes = inf if least_ms == inf else _LEAST_RETAINED_BYTES
    is_short = 0 <= kept_ms < least_ms or 0 <= kept_bytes < least_bytes
    return is_short and "delete" in configs.get("cleanup.policy", "")


def read_configs(
    admin: KafkaAdminClient, connection: Connection, names: Collection[str]
) -> dict[str, Configs]:
    """Each topic's settings. They are empty for a client without the right to DescribeConfigs."""
    resources = [ConfigResource("TOPIC", connection.topic(name)) for name in names]
    found = admin.describe_configs(resources, config_filter="all")["topic"] if names else {}
    return {
        name: {key: config["value"] for key, config in found[connection.topic(name)].items()}
        for name in names
    }


def refuse_lossy_topics(connection: Connection, *names: str) -> None:
    """Raise one error for all these topics' fatal mistakes, and warn of settings that cannot be read."""
    found = {} if connection.embedded else connection.with_admin(read_configs, names)
    faults = [
        f"{connection.topic(name)} {mistake.harm} (set {', '.join(assignments(mistake.mend))})"
        for name, configs in found.items()
        for mistake in mistakes(name, configs)
        if configs and mistake.is_fatal
    ]
    unseen = [name for name, configs in found.items() if not configs and name in _STATE]
    for name in sorted({"models", "watchlist"}.intersection(unseen)):
        # Compaction leaves a record for each key, so only retention can have emptied one of these.
        if all(span.start and not span for span in offset_ranges(connection, name)):
            faults.append(
                f"{connection.topic(name)} has lost {_STATE[name][0]} "
                "(set cleanup.policy=compact, and fill it again)"
            )
    if faults:
        raise SkipstreamError(f"{'; '.join(faults)}. `skipstream check` prints the commands to run")
    if unseen:
        topics = ", ".join(map(connection.topic, unseen))
        log.warning("cannot tell whether %s will keep their records: that takes DescribeConfigs", topics)


def assignments(configs: Mapping[str, Any]) -> list[str]:
    return [f"{key}={value}" for key, value in configs.items()]
