import pytest

from tests.notify.servers import MailServer, Webhook


@pytest.fixture
def hooks():
    with Webhook() as one, Webhook() as other:
        yield one, other


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server
