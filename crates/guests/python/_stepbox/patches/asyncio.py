"""Makes our event loop the default, because the usual one needs a pair of sockets."""

from typing import Any

from _stepbox.event_loop import EventLoop


def apply(module: Any) -> None:
    def get_event_loop(policy: Any) -> Any:
        """Makes a loop when there is none, as Python did before 3.14. Many scripts rely on it."""
        if policy._local._loop is None:
            policy.set_event_loop(policy.new_event_loop())
        return policy._local._loop

    module.EventLoop = module.SelectorEventLoop = EventLoop
    default_policy = module.unix_events._DefaultEventLoopPolicy
    default_policy._loop_factory = EventLoop
    default_policy.get_event_loop = get_event_loop
