"""The objects of a list reach the store while the next page is on its way, and still in order."""

import asyncio

from usher.controller.watching.kopf_patches import LISTED, LISTING
from usher.controller.watching.kopf_setup import PAGE_SIZE
from usher.controller.watching.watches import _Informer
from usher.kube import kinds


class Store:
    def __init__(self):
        self.seen = []

    def changed(self, kind, body):
        self.seen.append(body["metadata"]["uid"])

    def uids(self, kind):
        return self.seen


async def with_listed(count):
    informer = _Informer(None, kinds.PODS, store := Store())
    await informer.on_event({"type": LISTING})
    for number in range(count):
        await informer.on_event({"type": None, "object": {"metadata": {"uid": number}}})
    return informer, store


async def let_others_run():
    for _ in range(PAGE_SIZE):
        await asyncio.sleep(0)


def test_at_most_one_page_is_put_by_and_it_is_taken_in_while_kopf_waits():
    async def scenario():
        _, store = await with_listed(PAGE_SIZE + 3)
        assert store.seen == [0, 1, 2]
        await let_others_run()
        assert store.seen == list(range(PAGE_SIZE + 3))

    asyncio.run(scenario())


def test_a_kind_is_listed_only_once_the_store_has_all_of_it():
    async def scenario():
        informer, store = await with_listed(100)
        await informer.on_event({"type": LISTED})
        assert informer.listed.is_set()
        assert store.seen == list(range(100))

    asyncio.run(scenario())


def test_a_store_gets_nothing_after_its_term_has_ended(caplog):
    async def scenario():
        informer, store = await with_listed(100)
        informer.release_store()
        await let_others_run()
        assert store.seen == []

    asyncio.run(scenario())
    assert not caplog.records
