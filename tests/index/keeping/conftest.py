import pytest

from tests.support.ordeals import HELD


@pytest.fixture
def held():
    return HELD
