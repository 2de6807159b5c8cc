"""What a live worker does with its batches besides writing them. A commit waits for these writes too."""

import threading
import time
from functools import partial

from ..kafka.deletions import deletion_record
from ..kafka.erasing import keep_erasing
from ..models.review_queue import ReviewQueue
from ..models.shadow import Shadow
from ..transport.reader import bulk_consumer
from . import metrics
from .app import Observed, WorkerApp


def add_reviews(app: WorkerApp, queue: ReviewQueue) -> None:
    """Workers split the hourly budget as they split the partitions."""

    async def offer(observed: Observed) -> None:
        queue.offer(observed.labelled, observed.matched)

    async def send_due() -> None:
        for key, value in queue.due(time.time(), min(1, len(app.lag) / app.partitions)):
            await app.write("review", key, value)
            metrics.REVIEWS.inc()

    app.observers.append(offer)
    app.before_commit.append(send_due)


def add_deletions(app: WorkerApp) -> None:
    """Every worker publishes those that it reads, and the leader erases them."""

    async def publish(observed: Observed) -> None:
        if observed.deletions:
            app.producer.write(
                app.connection.topic("deletions"), list(map(deletion_record, observed.deletions))
            )

    app.observers.append(publish)
    if not app.connection.embedded:
        erase = partial(keep_erasing, app.connection, app.leading, bulk_consumer)
        threading.Thread(target=erase, daemon=True).start()


def add_shadow(app: WorkerApp, shadow: Shadow) -> None:
    async def score(observed: Observed) -> None:
        shadow.observe(observed.labelled)

    async def send() -> None:
        for value in shadow.records():
            await app.write("shadow", None, value)

    app.observers.append(score)
    app.before_commit.append(send)
