import numpy as np
import pytest

from skipstream.core.errors import SkipstreamError
from skipstream.core.model.labelling import label_tweets
from skipstream.core.tweet import Tweet
from skipstream.streams.models import history
from skipstream.streams.models.comparing import compare
from skipstream.streams.models.listing import list_versions
from skipstream.streams.models.registry import Registry
from skipstream.streams.models.shadow import SAMPLE_TWEETS, Shadow
from tests.streams.cluster import records, send
from tests.streams.toy import toy_model, toy_tweets

CANDIDATE = {"sick": "positive", "rage": "positive"}


def tweets(count, seed):
    texts, _ = toy_tweets(count, seed)
    return [Tweet(f"{seed}-{number}", text, "en") for number, text in enumerate(texts)]


def test_a_trial_weighs_each_batch_by_its_size_and_hides_deleted_posts(connection):
    active, candidate = toy_model(), toy_model().with_corrections(CANDIDATE)
    registry = Registry(connection)
    registry.publish(active)
    with pytest.raises(SkipstreamError, match="no model is being tried"):
        compare(connection, None, 5)
    registry.shadow(candidate)
    with pytest.raises(SkipstreamError, match="no worker has tried"):
        compare(connection, None, 5)

    shadow = Shadow()
    shadow.follow({record.key: record.value for record in records(connection, "models")})
    batches = [
        [Tweet("retweet", "my phone is sick", "en", retweet_of="big")] * 9000,
        tweets(150, 1),
        [Tweet("nl", "hallo allemaal", "nl")],
    ]
    for batch in batches:
        shadow.observe(label_tweets(active, batch))
        send(connection, "shadow", [b"junk", *shadow.records()])
    texts = [tweet.text for batch in batches[:2] for tweet in batch]
    before, after = active.predict(texts), candidate.predict(texts)
    (found,) = compare(connection, "en", 50)
    assert (found.sampled, found.tweets) == (SAMPLE_TWEETS + 150, 9150)
    assert found.agreement == pytest.approx(np.mean(before == after), abs=1e-4)
    for label, shares in found.shares.items():
        expected = np.mean(before == label), np.mean(after == label)
        assert (shares.active, shares.candidate) == pytest.approx(expected, abs=1e-4)
    for each in found.differences:
        assert [each.active, each.candidate] == [
            *active.predict([each.text]),
            *candidate.predict([each.text]),
        ]

    assert [each.id for each in found.differences].count("retweet") == 1
    send(connection, "deletions", [b"{}"], [b"big"])
    assert compare(connection, None, 50)[0].differences == [d for d in found.differences if d.id != "retweet"]


def test_a_shadow_is_never_pruned_and_ends_when_it_becomes_active(connection):
    registry, candidate = Registry(connection), toy_model(9)
    with pytest.raises(SkipstreamError, match="no model is active for 'nl'"):
        registry.shadow(toy_model(language="nl"))
    registry.shadow(candidate)
    assert [row.state for row in list_versions(connection)] == ["shadow", "active"]
    for seed in range(history.KEPT_VERSIONS + 1):
        registry.publish(toy_model(seed))
    assert registry.catalogue().shadow == {"en": candidate.version}
    registry.activate(candidate.version)
    assert registry.catalogue().shadow == {}
    with pytest.raises(SkipstreamError, match="is the active model"):
        registry.shadow(candidate)
