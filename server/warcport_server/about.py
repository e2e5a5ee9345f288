"""The page that the crawler's user agent links to."""

import flask

from warcport_harvest.crawl.identity import ABOUT_PATH, user_agent
from warcport_schemas.quantities import spoken_time, with_prefix
from warcport_server.context import current_archive, current_imprint
from warcport_server.rendering import own_page

blueprint = flask.Blueprint("about", __name__)


@blueprint.get(ABOUT_PATH)
def crawler_page() -> flask.Response:
    settings, (base_url, institution) = current_archive().settings, current_imprint()
    return own_page(
        "crawler.html",
        heading="About our crawler",
        institution=institution,
        base_url=base_url,
        agent=user_agent(settings, base_url),
        name=settings.crawler_name,
        purpose=settings.crawl_purpose,
        email=None if "admin_email" in settings.placeholders() else settings.admin_email,
        interval=spoken_time(settings.crawl_interval),
        rate=with_prefix(settings.crawl_rate, "bit/s"),
        max_size=with_prefix(settings.crawl_max_size, "B"),
        connections=settings.crawl_connections_per_address,
    )
