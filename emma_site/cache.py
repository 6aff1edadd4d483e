"""A cache that outlasts Redis."""

import logging
import time
from collections.abc import Callable
from typing import Any, ClassVar

from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache
from redis import RedisError

logger = logging.getLogger(__name__)

RETRY_SECONDS = 3


def _or_local(operation: str) -> Callable[..., Any]:
    def attempt(self: "RedisOrLocal", *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() >= RedisOrLocal.retry_at:
            try:
                return getattr(RedisCache, operation)(self, *args, **kwargs)
            except RedisError as error:
                logger.warning("Redis failed, so this process caches on its own: %s", error)
                RedisOrLocal.retry_at = time.monotonic() + RETRY_SECONDS
        return getattr(self.local, operation)(*args, **kwargs)

    return attempt


class RedisOrLocal(RedisCache):
    """While Redis is away each process keeps its own cache, so logins are still throttled."""

    retry_at: ClassVar[float] = 0  # Django makes an instance for each thread
    local = LocMemCache("without-redis", {"OPTIONS": {"MAX_ENTRIES": 5000}})

    add = _or_local("add")
    get = _or_local("get")
    set = _or_local("set")
    touch = _or_local("touch")
    delete = _or_local("delete")
    has_key = _or_local("has_key")
    incr = _or_local("incr")
    get_many = _or_local("get_many")
    set_many = _or_local("set_many")
    delete_many = _or_local("delete_many")
    clear = _or_local("clear")

    def redis_answers(self) -> bool:
        self.has_key("ping")
        return time.monotonic() >= self.retry_at
