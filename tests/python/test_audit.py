"""`validate`, `report` and `statistics`, which must be the command's."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import samebits as sb
from support import LOANS, MODEL, fit, generate, run, show, write_table


@pytest.mark.filterwarnings("ignore:.*missing values")
def test_a_file_or_a_frame_gives_the_commands_results():
    expected = fit(LOANS, "--target=outcome", "--l2=0", "--validate", LOANS, "--report=own.html")
    frame = pd.read_csv(LOANS)
    for held_out in LOANS, frame:
        model = sb.fit(LOANS, target="outcome", l2=0, validate=held_out, report="page.html")
        assert model.summary["validation"] == expected["validation"]
        assert Path("page.html").read_text() == Path("own.html").read_text()
    assert model.statistics == pickle.loads(pickle.dumps(model)).statistics == show()["statistics"]
    assert sb.fit(frame, target="outcome").statistics is None
    with pytest.raises(sb.Error, match="this is an input"):
        sb.fit(frame, target="outcome", validate="own.html", report="own.html")


def test_arrays_are_validated_and_verified():
    x, y = generate("count:poisson", 300, 3)
    w, exposure = np.random.default_rng(0).uniform(1, 2, (2, 300))
    before, options = x.copy(), {"objective": "count:poisson", "weight": w}
    table = write_table(x, y=y, w=w, t=exposure)
    held_out = "--weight=w", "--exposure=t", "--objective=count:poisson", "--validate", table[0]
    model = sb.fit(x, y, **options, exposure=exposure, validate=(x, y, w, exposure))
    assert model.summary["validation"] == fit(*table, *held_out)["validation"]
    with pytest.raises(sb.Error, match=r"validate must be \(X, y, weight\)"):
        sb.fit(x, y, **options, validate=(x, y))

    sb.fit(x, y, **options, validate=(x, y, w)).save(MODEL)
    assert (x == before).all()
    run("verify", MODEL, *write_table(x, y=y, w=w), "--weight=w")
    result = json.loads(run("verify", MODEL, *write_table(x, y=y), "--json", status=1).stdout)
    assert "name their column with --weight" in result["differences"][-1]
