"""The examples, and the table of primitives in docs/jax.md."""

import re
import runpy

import jax
import pytest

import samebits as sb
from samebits.jax._table import RULES
from support import ROOT
from whole import PLACES, without_xla

PAGE = (ROOT / "docs/jax.md").read_text()


@pytest.fixture
def printed_by(capsys):
    """It runs an example in each place, and checks the fingerprint that the page shows."""

    def run(name):
        main, outputs = runpy.run_path(str(ROOT / name))["main"], set()
        for place in PLACES:
            with sb.using(**place), without_xla():
                main()
            outputs.add(capsys.readouterr().out)
        (printed,) = outputs
        assert f"| `{name}` | `{printed.split()[-1]}` |" in PAGE
        return printed

    before = jax.config.jax_enable_x64
    yield run
    jax.config.update("jax_enable_x64", before)


def test_the_network_solves_poissons_equation(printed_by):
    assert float(re.search(r"largest error +(\S+)", printed_by("examples/pinn.py"))[1]) < 1e-4


def test_the_fit_finds_the_rates_that_made_its_data(printed_by):
    printed = printed_by("examples/ode_fit.py")
    rates = re.findall(r"(\S+), truly (\S+)", printed)
    assert printed.startswith("converged")
    assert len(rates) == 4
    assert all(float(found) == pytest.approx(float(true), rel=0.05) for found, true in rates)


def test_the_table_has_the_primitives_that_have_rules():
    table = PAGE.split("| Kind | Primitives |")[1].split("\n\n")[0]
    assert sorted(re.findall(r"`(\S+)`", table)) == sorted(RULES.keys() - {"*"})
