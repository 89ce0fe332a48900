import time
from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.parallel import blocks
from q2_batchcorrect.spec.options import ThreadOptions


def test_blocks_come_back_in_order():
    values = sparse.random(20, 333, 0.2, "csc", random_state=0)

    def copy(block):
        time.sleep(0.01 * (block.features.start == 0))
        return blocks.to_columns(block.dense())

    pieces = blocks.map_blocks(copy, values, ThreadOptions(threads=4), "Copying")
    assert len(pieces) > 4 and np.array_equal(sparse.hstack(pieces).toarray(), values.toarray())


def test_only_long_work_shows_progress(capsys, monkeypatch):
    values, options = sparse.eye(16, format="csc"), ThreadOptions(threads=1)
    blocks.map_blocks(len, values, options, "Counting")
    assert capsys.readouterr().err == ""
    hasty = partial(lambda real, **given: real(**given | {"delay": 0.01, "mininterval": 0}), blocks._Bar)
    monkeypatch.setattr(blocks, "_Bar", hasty)
    blocks.map_blocks(lambda block: time.sleep(0.01), values, options, "Counting")
    assert "Counting" in capsys.readouterr().err
