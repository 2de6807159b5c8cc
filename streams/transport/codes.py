"""What each of Kafka's error codes means for a client, as Java's has it."""

import kafka.errors
from aiokafka import errors

_CORRUPT_MESSAGE = 2  # Java retries it, and kafka-python does not
_NETWORK_EXCEPTION = 13  # aiokafka gives it the name of another

# What no wait will mend.
REFUSALS = (
    errors.ClusterAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.TopicAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
    errors.InconsistentGroupProtocolError,
    errors.InvalidGroupIdError,
    errors.InvalidSessionTimeoutError,
    errors.IncompatibleBrokerVersion,
)
SIGN_IN_REFUSALS = (
    errors.SaslAuthenticationFailed,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
)
# The broker's record of a producer's batches is not the producer's own.
LOST_SEQUENCE = (errors.OutOfOrderSequenceNumber, errors.UnknownProducerId, errors.InvalidProducerEpoch)


def _complete_aiokafkas_table() -> None:
    """It has few codes over 72, and takes several passing faults for fatal ones."""
    for code, known in kafka.errors.kafka_errors.items():
        if code not in errors.kafka_errors or code == _NETWORK_EXCEPTION:
            errors.kafka_errors[code] = type(known.__name__, (errors.BrokerResponseError,), {"errno": code})
        errors.kafka_errors[code].retriable = known.retriable or code == _CORRUPT_MESSAGE


_complete_aiokafkas_table()

# The transaction cannot go on, but a new one can: Kafka, or a successor, has ended it or lost part of it.
TRANSACTION_ENDED = (
    *LOST_SEQUENCE,
    errors.InvalidProducerIdMapping,
    errors.InvalidTxnState,
    errors.IllegalGenerationError,
    errors.UnknownMemberIdError,
    errors.RebalanceInProgressError,
    errors.GroupIdNotFound,
    errors.for_code(kafka.errors.ProducerFencedError.errno),
    errors.for_code(kafka.errors.TransactionAbortableError.errno),
)
