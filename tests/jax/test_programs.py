import jax
import pytest

from programs import PROGRAMS
from whole import PLACES, check


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_agrees_with_jax_and_has_one_result_everywhere(name):
    with jax.enable_x64():
        function, args = PROGRAMS[name]()
        # Adam's step multiplies the rounding of a small gradient by up to 1 / eps.
        tolerance = 2e-4 if name.endswith("adam") else None
        check(function, *args, tolerance=tolerance, places=PLACES, options=None)
