import jax
import pytest

from programs import PROGRAMS
from whole import PLACES, check


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_agrees_with_jax_and_has_one_result_everywhere(name):
    with jax.enable_x64():
        function, args = PROGRAMS[name]()
        check(function, *args, places=PLACES)
