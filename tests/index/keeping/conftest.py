import pytest

from tests.support.warcs import markup, page, response, revisit, sha1, site

SHARED = markup("Needed", "By a revisit.")


@pytest.fixture
def held():
    return [
        response("http://a.example/needed", SHARED),
        page("http://a.example/", "Doomed", "zqxjkwvb"),
        revisit("http://b.example/", "2021-01-01T00:00:00Z", sha1(SHARED)),
        *site("c.example"),
    ]
