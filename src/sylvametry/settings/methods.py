"""The methods' names as a reader sees them. In English, each is the name that `method` takes."""

from ..text import say

_NAMES = [
    say("auto"),
    say("blend"),
    say("boosted-trees"),
    say("coefficient-regression"),
    say("curves"),
    say("dummy-regression"),
    say("extra-trees"),
    say("form-factor"),
    say("full-blend"),
    say("guide-splines"),
    say("linear-increment"),
    say("mean-increment"),
    say("networks"),
    say("paper"),
    say("paper-by-position"),
    say("paper-key-backward"),
    say("paper-key-both"),
    say("paper-key-forward"),
    say("paper-key-start"),
    say("pooled"),
    say("power"),
    say("published-2"),
    say("published-3"),
    say("published-8"),
    say("rbf"),
    say("regression"),
    say("restarts"),
    say("splines"),
    say("swarm"),
    say("traditional-1"),
    say("traditional-2"),
    say("traditional-2-printed"),
]
_BY_NAME = {str(name): name for name in _NAMES}


def method_name(method: str) -> str:
    """One that is named after its authors is the same in any language."""
    return _BY_NAME.get(method, method)
