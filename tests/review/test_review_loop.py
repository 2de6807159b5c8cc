import json

from skipstream.core import load_model
from skipstream.streams.models.listing import list_versions
from skipstream.streams.models.registry import Registry
from tests.benchmarks import review_loop
from tests.streams.cluster import environment
from tests.streams.workers import Worker
from tests.support import skipstream


def test_reviewed_financial_tweets_give_a_better_model_that_a_worker_then_serves(data, connection, tmp_path):
    review_loop.review(connection, tmp_path, "mix")
    with Worker(connection, tmp_path) as worker:
        skipstream("retrain", env=environment(connection))
        model = Registry(connection).active_model("en")
        worker.wait_for(lambda: list_versions(connection)[0].workers)
        replayed = skipstream("replay", review_loop.TEST, "--score", "--json", env=environment(connection))
    scores, expected = json.loads(replayed.stdout), review_loop.tested(model)
    assert expected.macro_f1 > review_loop.tested(load_model()).macro_f1
    # The stream skips the few tweets that it takes for another language.
    assert 0.97 * expected.tweets < scores["tweets"] <= expected.tweets
    assert abs(scores["macro_f1"] - expected.macro_f1) < 0.01
