"""A listener whose sessions run out, so that a client must keep signing in again."""

from dataclasses import replace

from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from skipstream.streams.kafka.connection import Connection
from tests.streams.cluster import PASSWORD, USERNAME, wait_until

PROTOCOL, SESSION_SECONDS = "SASL_PLAINTEXT", 3
_LISTENER, _MODULES = "listener.name.sasl_plaintext", "org.apache.kafka.common.security"
SETTINGS = {
    "sasl.enabled.mechanisms": "SCRAM-SHA-512,OAUTHBEARER",
    "connections.max.reauth.ms": SESSION_SECONDS * 1000,
    f"{_LISTENER}.scram-sha-512.sasl.jaas.config": f"{_MODULES}.scram.ScramLoginModule required;",
    # With no handler named, Kafka takes tokens that have no signature.
    f"{_LISTENER}.oauthbearer.sasl.jaas.config": (
        f'{_MODULES}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";'
    ),
}


def set_password(address, password=PASSWORD):
    with Connection(address).admin() as admin:
        user = UserScramCredentialUpsertion(USERNAME, ScramMechanism.SCRAM_SHA_512, password)
        admin.alter_user_scram_credentials([user])
        wait_until(lambda: not admin.describe_user_scram_credentials([USERNAME])[USERNAME]["error"])


def signed_in(connection, address):
    """The same topics, through that listener."""
    return replace(connection, broker=address, sasl_username=USERNAME, sasl_password=PASSWORD)
