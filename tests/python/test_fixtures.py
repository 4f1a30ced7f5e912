"""What earlier releases pickled or put in a state_dict still opens."""

import pickle

import numpy as np
import pytest
import torch
from scipy.optimize import rosen, rosen_der

import samebits as sb
from samebits.torch import LBFGS
from support import ROOT
from test_model_file import edited
from test_releases import with_other_history

FIXTURES = ROOT / "tests/fixtures"


def test_pickles():
    with pytest.warns(UserWarning, match="resumed: .* bits will differ"):
        model, objective, optimiser = pickle.loads((FIXTURES / "v1.pickle").read_bytes())
    assert model.fingerprint == sb.load(FIXTURES / "v1-softmax-f64.safetensors").fingerprint
    assert objective.gradient_hessian([0], [1])[0] == -1.5
    assert optimiser.result().nfev == 10
    while not optimiser.done:
        x = optimiser.ask()
        optimiser.tell(rosen(x), rosen_der(x))
    np.testing.assert_allclose(optimiser.result().x, [0.5, 0.25])


@pytest.mark.parametrize("fits", [True, False])
def test_a_state_dict_with_a_history_that_fits_or_does_not(fits):
    x, state = torch.load(FIXTURES / "v1-state-dict.pt", weights_only=True)
    if not fits:
        state["state"][0]["history"] = edited(state["state"][0]["history"], with_other_history)
    optimiser = LBFGS([x.requires_grad_()])
    with pytest.warns(UserWarning, match="so the bits" if fits else "its history is dropped"):
        optimiser.load_state_dict(state)

    def closure():
        optimiser.zero_grad()
        loss = torch.cosh(x - torch.tensor([1, 2])).sum()
        loss.backward()
        return loss

    for _ in range(5):
        optimiser.step(closure)
    assert optimiser.state[x]["n_iter"] > state["state"][0]["n_iter"] == 3
    np.testing.assert_allclose(x.detach(), [1, 2], atol=1e-4)
