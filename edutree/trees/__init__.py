"""One tree: the measures that choose its questions."""
