"""`skipstream check`: what a cluster lacks, and the Kafka scripts that mend it. It changes nothing."""

import shlex
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from kafka import KafkaAdminClient
from kafka.errors import TopicAuthorizationFailedError

from .connection import Connection
from .groups import second_group_fault
from .reader import offset_ranges
from .rights import OPERATIONS, RIGHTS, may_join_group, may_transact
from .settings import Configs, assignments, is_kept_for_ever, lasting_settings, mistakes, read_configs
from .topics import IN_ONE_ORDER, TOPICS, describe, new_topics


class Needs(NamedTuple):
    rights: Collection[tuple[str, str]]  # each operation and topic
    joins_group: bool = False
    is_live_worker: bool = False
    transacts: bool = False
    covers_others: bool = False  # whether to advise on what the other commands would lack


class Finding(NamedTuple):
    problem: str
    commands: list[str]
    is_fatal: bool = True


def examine(connection: Connection, needs: Needs) -> list[Finding]:
    """The findings, in the order in which their commands must be run."""
    return connection.with_admin(lambda admin, _: list(_Examination(admin, connection, needs).findings()))


class _Examination:
    def __init__(self, admin: KafkaAdminClient, connection: Connection, needs: Needs) -> None:
        self._admin, self._connection, self._needs = admin, connection, needs
        self._used = {name for _, name in needs.rights}
        self._found = describe(admin, connection, TOPICS)
        hidden = TopicAuthorizationFailedError.errno
        self._visible = {name for name, topic in self._found.items() if topic["error_code"] != hidden}
        self._may_join = needs.joins_group and may_join_group(admin, connection.topic("workers"))

    def findings(self) -> Iterator[Finding]:
        connection, needs = self._connection, self._needs
        names = [
            name for name in TOPICS if name in self._used or (needs.covers_others and name in self._visible)
        ]
        configs = read_configs(self._admin, connection, names)
        for name, specification in new_topics(self._admin, connection, names).items():
            for finding in self._of_topic(name, specification, configs[name]):
                yield finding._replace(is_fatal=finding.is_fatal and name in self._used)
        yield from self._missing_rights()
        can_look = self._found["metrics"]["partitions"] and self._may_join
        if needs.is_live_worker and can_look and (fault := second_group_fault(connection)):
            yield Finding(fault, [])

    def _of_topic(self, name: str, specification: Mapping[str, Any], configs: Configs) -> Iterator[Finding]:
        topic, partitions = self._connection.topic(name), len(self._found[name]["partitions"])
        create = self._create(topic, specification)
        if name not in self._visible:
            yield Finding(f"{topic} is missing, or hidden from this client", [create])
        elif not partitions:
            yield Finding(f"{topic} is missing", [create])
            return
        elif name in IN_ONE_ORDER and partitions > 1:
            problem = f"{topic} has {partitions} partitions, and must have one"
            commands = [self._script("topics", "--delete", "--topic", topic), create]
            if self._holds_records(name):
                problem += ". These commands would delete its records, so save what you need first"
                commands = [f"# {command}" for command in commands]
            yield Finding(problem, commands)
            return
        if not configs and is_kept_for_ever(name):
            problem = f"{topic} must never expire, and this client cannot see whether it does"
            yield Finding(problem, [self._alter(topic, lasting_settings(name))], is_fatal=False)
        for harm, mend, is_fatal in mistakes(name, configs) if configs else ():
            # Compaction drops the labels that share a key, unless skipstream itself turns it on.
            if name == "feedback" and "cleanup.policy" in mend and self._holds_records(name):
                problem = f"{topic} {harm}, until a client that may AlterConfigs on it meets one"
                yield Finding(problem, [], is_fatal)
            else:
                yield Finding(f"{topic} {harm}", [self._alter(topic, mend)], is_fatal)

    def _missing_rights(self) -> Iterator[Finding]:
        connection, needs = self._connection, self._needs
        for operation in OPERATIONS:
            needed = (name for name in TOPICS if (operation, name) in needs.rights)
            if topics := [connection.topic(name) for name in needed if not self._may(operation, name)]:
                grant = self._grant(operation, *(word for topic in topics for word in ("--topic", topic)))
                problem = f"this client may not {operation} {', '.join(topics)}"
                yield Finding(problem, [grant], is_fatal=operation != "DescribeConfigs")
        group = connection.topic("workers")
        if needs.joins_group and not self._may_join:
            yield Finding(
                f"this client may not Read the group {group}", [self._grant("Read", "--group", group)]
            )
        if needs.transacts and not may_transact(connection):
            problem = f"this client may not Write the transactional ids that start with {group}-"
            ids = "--transactional-id", f"{group}-", "--resource-pattern-type", "prefixed"
            yield Finding(problem, [self._grant("Write", *ids)])
        barred = [
            command
            for command, rights in RIGHTS.items()
            if command != "worker"
            and not all(self._may(*pair) for pair in rights._replace(describe_configs="").pairs())
        ]
        if needs.covers_others and barred:
            problem = f"if this client is to run more than workers, try `skipstream check {' '.join(barred)}`"
            yield Finding(problem, [], is_fatal=False)

    def _may(self, operation: str, name: str) -> bool:
        """Kafka lists the rights even on a missing topic. A cluster that lists none is taken to allow all."""
        listed = [each.replace("_", "") for each in self._found[name].get("authorized_operations") or ()]
        return name in self._visible and (operation.upper() in listed or not listed)

    def _holds_records(self, name: str) -> bool:
        return any(offset_ranges(self._connection, name))

    def _create(self, topic: str, specification: Mapping[str, Any]) -> str:
        words = ["--topic", topic, "--partitions", specification["num_partitions"]]
        if (replicas := specification["replication_factor"]) > 0:
            words += ["--replication-factor", replicas]
        settings = (word for each in assignments(specification["configs"]) for word in ("--config", each))
        return self._script("topics", "--create", "--if-not-exists", *words, *settings)

    def _alter(self, topic: str, configs: Mapping[str, Any]) -> str:
        values = {key: f"[{value}]" if "," in str(value) else value for key, value in configs.items()}
        added = ",".join(assignments(values))
        return self._script("configs", "--alter", "--topic", topic, "--add-config", added)

    def _grant(self, operation: str, *resources: str) -> str:
        """The user must name the principal of a token or a certificate, since only the broker knows it."""
        connection = self._connection
        if connection.uses_tokens or (connection.tls_cert and not connection.sasl_username):
            principal = '"${PRINCIPAL:?set it to User:NAME, as Kafka knows this client}"'
        else:
            principal = shlex.quote(f"User:{connection.sasl_username or 'ANONYMOUS'}")
        command = self._script("acls", "--add", "--operation", operation, *resources)
        return f"{command} --allow-principal {principal}"

    def _script(self, name: str, *words: object) -> str:
        connection = self._connection
        common = ["--bootstrap-server", ",".join(connection.servers)]
        if connection.security_protocol != "PLAINTEXT":
            common += ["--command-config", "admin.properties"]
        return shlex.join([f"kafka-{name}.sh", *common, *map(str, words)])
