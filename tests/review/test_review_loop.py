"""A new domain, end to end: stream financial tweets, label those sent for review, retrain, and serve."""

import json

from skipstream.core import load_model
from skipstream.core.files import read_examples
from skipstream.core.labels import LABELS
from skipstream.core.training.evaluation import measure
from skipstream.streams.models.feedback import open_questions
from skipstream.streams.models.listing import list_versions
from skipstream.streams.models.registry import Registry
from tests.streams.cluster import environment
from tests.streams.workers import Worker, wait_committed
from tests.support import skipstream

COUNT = 600


def test_reviewed_financial_tweets_give_a_better_model_that_a_worker_then_serves(data, connection, tmp_path):
    def run(*arguments, **options):
        return skipstream(*arguments, env=environment(connection), **options)

    stream, test = (data / "other" / f"financial-{part}.tsv" for part in ("train", "test"))
    training, held_out = read_examples([stream]), read_examples([test])
    truth = dict(zip(training.texts, training.labels, strict=True))
    run("replay", stream)
    with Worker(connection, tmp_path, "--review-budget", 200 * 3600) as worker:
        wait_committed(connection, worker)
        worker.wait_for(lambda: worker.metric("skipstream_reviews_queued_total") >= 2 * COUNT)
        assert worker.stop() == 0
    questions = open_questions(connection)[:COUNT]
    run("label", input="".join(str(LABELS.index(truth[question.text]) + 1) for question in questions))
    drawn = [question.lang for question in questions if question.random]
    assert len(drawn) == 400
    assert list_versions(connection)[0].on_stream["tweets"] == drawn.count("en") > 390

    with Worker(connection, tmp_path) as worker:
        run("retrain")
        worker.wait_for(lambda: list_versions(connection)[0].workers)
        scores = json.loads(run("replay", test, "--score", "--json").stdout)
    models = load_model(), Registry(connection).active_model("en")
    before, after = (measure(held_out.labels, model.predict(held_out.texts)) for model in models)
    assert after.macro_f1 > before.macro_f1 + 0.05
    # The stream skips the few tweets that it takes for another language.
    assert 0.97 * after.tweets < scores["tweets"] <= after.tweets
    assert abs(scores["macro_f1"] - after.macro_f1) < 0.01
