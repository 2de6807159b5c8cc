import random

from skipstream.streams.models import history
from skipstream.streams.schemas import Catalogue, Entry


def test_however_many_corrections_come_the_last_models_stay_and_rollback_reaches_them():
    rng, catalogue, models = random.Random(1), Catalogue(), []
    for number in range(600):
        is_model = not models or rng.random() < 0.03
        entry = Entry(str(number), "en", "skipgram", [], 0, base="" if is_model else models[0])
        models[:0] = [entry.version] * is_model
        catalogue.entries[entry.version] = entry
        history.activate(catalogue, entry)
        history.prune(catalogue)
        steps = [catalogue.entries[version] for version in catalogue.history["en"]]
        assert steps[0] == entry
        assert [step.version for step in steps if not step.base] == models[: history.KEPT_VERSIONS]
        assert len(catalogue.entries) <= history.KEPT_VERSIONS + history.KEPT_CORRECTIONS
    assert len(models) > history.KEPT_VERSIONS
