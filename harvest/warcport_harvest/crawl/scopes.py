"""Which seed of a crawl a URL belongs to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from warcport_index.crawls.candidates import site_of
from warcport_schemas.crawling.terms import Seed
from warcport_schemas.crawling.zones import zone_covering
from warcport_schemas.places import Scope, areas_around, place_of
from warcport_schemas.urls import split_url


class Scopes:
    """The seeds of one crawl, indexed so that their number is no cost."""

    def __init__(self, seeds: Iterable[Seed]) -> None:
        self.seeds = {seed.id: seed for seed in seeds}
        self._by_area: defaultdict[tuple[str, Scope, str], list[tuple[str | None, int]]]
        self._by_area = defaultdict(list)
        self._by_site: dict[tuple[str, str], int] = {}
        for seed in self.seeds.values():
            self._by_site.setdefault((seed.collection, site_of(seed.url)), seed.id)
            for zone in seed.terms.scope:
                if zone.area:
                    self._by_area[seed.collection, *zone.area].append((zone.port, seed.id))

    def set_rounds(self, rounds: Mapping[int, int]) -> None:
        for key, number in rounds.items():
            if self.seeds[key].round != number:
                self.seeds[key] = replace(self.seeds[key], round=number)

    def seed_for(self, url: str, origin: Seed, addresses: Sequence[str] = ()) -> Seed | None:
        """The one with the narrowest scope over it. Among equals, the linking page's."""
        port = split_url(url).port
        for area in areas_around(place_of(url)):
            if zones := self._by_area.get((origin.collection, *area)):
                ids = [key for own_port, key in zones if own_port in (None, port)]
                if ids:
                    return self.seeds[origin.id if origin.id in ids else ids[0]]
        return origin if is_in_scope(url, origin, addresses) else None

    def seed_on_site_of(self, url: str, origin: Seed) -> Seed:
        """A requisite is fetched on the terms of its own site, if that has any."""
        if (site := site_of(url)) == site_of(origin.url):
            return origin
        return self.seeds[self._by_site.get((origin.collection, site), origin.id)]


def is_in_scope(url: str, seed: Seed, addresses: Sequence[str] = ()) -> bool:
    scope = seed.terms.scope
    is_in_range = any(zone.has_address(address) for zone in scope for address in addresses)
    return is_in_range or zone_covering(scope, url) is not None


def has_ranges(seed: Seed) -> bool:
    return any(zone.network for zone in seed.terms.scope)
