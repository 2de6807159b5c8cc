"""The log of every command that keeps running: one line an event, on stderr."""

import logging
import time

REPEAT_SECONDS = 10

log = logging.getLogger("skipstream.worker")


def configure_logging() -> None:
    last_seen: dict[tuple[str, int], float] = {}

    def is_news(record: logging.LogRecord) -> bool:
        """While a broker is away, the client libraries complain many times a second."""
        place, now = (record.pathname, record.lineno), time.monotonic()
        ours = record.name.startswith("skipstream") and ".transport." not in record.name
        if ours or now - last_seen.get(place, -REPEAT_SECONDS) >= REPEAT_SECONDS:
            last_seen[place] = now
            return True
        return False

    handler = logging.StreamHandler()
    handler.addFilter(is_news)
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", handlers=[handler]
    )
    log.setLevel(logging.INFO)
    # It warns of every ordinary rebalance.
    logging.getLogger("aiokafka.consumer.group_coordinator").setLevel(logging.ERROR)
    logging.getLogger("mode.timers").setLevel(logging.ERROR)  # and this of each commit that waits for Kafka
