"""Dividing what is left of a search loses no node and repeats none."""

import itertools

import pytest

from hybridopt.fitting.start import begin
from hybridopt.search.engine import Walk
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.subtree import Subtree
from tests.lasting.cases import TREES
from tests.search.harness import cell_tree, new_search


def waiting_nodes(subtree):
    marks = subtree.record["marks"][: subtree.record["cursor"][st.DEPTH] + 1]
    ranges = (range(node[st.TAKEN], node[st.CHILDREN]) for node in marks)
    return [(depth, child) for depth, children in enumerate(ranges) for child in children]


def smallest_parts(subtree):
    halves = subtree.halves()
    return halves if len(halves) == 1 else [part for h in halves for part in smallest_parts(h)]


@pytest.mark.parametrize("name", ["cells", "sieve", "gates", "three gates"])
def test_the_parts_of_a_subtree_have_each_waiting_node_once(name):
    search = new_search(TREES[name][1])
    walk, most = Walk(cell_tree(search, begin(search))), 0
    for job in itertools.islice(iter(lambda: walk.claim(10_000), None), 20):
        job()()
        for whole in map(Subtree.of, walk.walkers):
            before, parts = waiting_nodes(whole), smallest_parts(whole)
            assert sorted(node for part in parts for node in waiting_nodes(part)) == before
            assert waiting_nodes(whole) == before
            assert sum(part.position.share for part in parts) == pytest.approx(whole.position.share)
            assert min(part.position.bound for part in parts) == whole.position.bound
            most = max(most, len(parts))
    assert most > 2
