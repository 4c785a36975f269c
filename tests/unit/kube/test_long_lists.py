"""Each page is asked for once, also when a call fails or its token cannot be found early."""

import asyncio

import orjson
import pytest

from usher.kube.errors import Unreachable
from usher.kube.kinds import PODS
from usher.kube.long_lists import list_ahead


class ThreePages:
    timeout = 60

    def __init__(self, fails, items_first):
        self.fails, self.items_first, self.asked = fails, items_first, []

    def _page(self, params):
        number = int(params.get("continue", 0))
        self.asked.append(number)
        metadata, items = {"metadata": {"continue": str(number + 1)} if number < 2 else {}}, {"items": [{"n": number}]}
        return items | metadata if self.items_first else metadata | items

    async def stream(self, path, params):
        if params.get("continue") == self.fails:
            raise Unreachable("the connection broke")
        yield orjson.dumps(self._page(params))

    async def call(self, method, path, params):
        return self._page(params)


@pytest.mark.parametrize(("fails", "items_first"), [("none", False), (None, False), ("1", False), ("none", True)])
def test_every_item_comes_once_and_in_order(fails, items_first):
    api = ThreePages(fails, items_first)

    async def listed():
        return [each["n"] async for each in list_ahead(api, PODS, None, {})]

    assert asyncio.run(listed()) == api.asked == [0, 1, 2]
