from operator import iadd

import numpy as np
import pytest

from cartwheel.data.distributed.blocks import DaskBlocks
from cartwheel.data.distributed.runners import current_runner


def numbered(count):
    return DaskBlocks.from_calls(current_runner(), np.full, [(3, float(index)) for index in range(count)])


@pytest.mark.parametrize("count", [1, 2, 5, 17])
def test_results_are_merged_in_the_order_of_the_blocks(count):
    assert numbered(count).reduce(lambda block, more: [block[0] + more], 10) == list(range(10, 10 + count))


def test_a_merge_in_place_leaves_the_blocks_as_they_were(client):
    blocks = numbered(6)
    for _ in range(2):
        assert blocks.reduce(lambda block: block, merge=iadd).tolist() == [15] * 3


def test_arguments_are_taken_as_they_are_at_the_call(client):
    shift = np.ones(100_000)
    shifted = numbered(3).map(lambda block, shift: block + shift.mean(), shift)
    shift[:] = 0
    assert shifted.reduce(np.mean) == 6


@pytest.mark.parametrize("count", [1, 3, 16, 17, 40])
def test_regrouped_shards_arrive_in_the_order_of_their_sources(count):
    def split(block):
        source = int(block[0])
        return {to: (source, to) for to in range(count) if (source + to) % 3}

    expected = [[(source, to) for source in range(count) if (source + to) % 3] for to in range(count)]
    assert numbered(count).regroup(split).results() == expected
