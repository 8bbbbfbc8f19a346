import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.construction.fields import Fields
from assay.construction.units import UNITS, Dimension, recognise
from assay.core.errors import NoResultError

# Sizes in newtons and metres, written out apart from the table under test.
SPELLINGS = {
    Dimension.LENGTH: {"m": 1, "mm": 1e-3, "MM": 1e-3, "ft": 0.3048, "in.": 0.0254, "metres": 1},
    Dimension.AREA: {"cm^2": 1e-4, "mm²": 1e-6, "sq in": 6.4516e-4},
    Dimension.SECOND_MOMENT: {"cm4": 1e-8, "mm**4": 1e-12, "in⁴": 4.162314e-7},
    Dimension.FORCE: {"kN": 1e3, "KN": 1e3, "MN": 1e6, "kips": 4448.222, "lbf": 4.448222, "tf": 9806.65},
    Dimension.LINE_LOAD: {"kN/m": 1e3, "N / mm": 1e3, "kN per m": 1e3, "plf": 14.5939, "k/ft": 14593.9},
    Dimension.MOMENT: {"kNm": 1e3, "kN·m": 1e3, "N mm": 1e-3, "kip-ft": 1355.818, "ft-lb": 1.355818},
    Dimension.STRESS: {"GPa": 1e9, "Mpa": 1e6, "N/mm2": 1e6, "ksi": 6.894757e6, "psf": 47.88026},
}
units = st.sampled_from([(kind, *size) for kind, sizes in SPELLINGS.items() for size in sizes.items()])
numbers = st.floats(1e-6, 1e6) | st.floats(-1e6, -1e-6) | st.integers(-999, 999)


def read(key, value, dimension):
    return Fields({key: value}, {"q": dimension}).quantity("q")


@given(units, numbers, st.sampled_from(["", " "]))
def test_text_and_key_give_the_same_quantity(unit, number, gap):
    dimension, name, size = unit
    in_key = "q_" + name.replace(" ", "_").replace("_/_", "/").replace("/", "_per_")
    assert read("q", f"{number}{gap}{name}", dimension) == read(in_key, number, dimension)
    assert read(in_key, number, dimension) == pytest.approx(number * size, rel=1e-6, abs=0)


@given(units, numbers, st.sampled_from(Dimension))
def test_a_unit_has_one_dimension(unit, number, wanted):
    if wanted is not unit[0]:
        with pytest.raises(NoResultError, match=f"q: .* expected {wanted.label}"):
            read("q", f"{number} {unit[1]}", wanted)


@given(st.text() | st.floats() | st.integers() | st.booleans() | st.lists(st.integers()), st.sampled_from(["q", "q_m"]))
def test_anything_is_finite_or_holds(value, key):
    try:
        size = read(key, value, Dimension.LENGTH)
    except NoResultError:
        return
    assert abs(size) <= 1e20


def test_no_spelling_is_shared():
    assert all(recognise(name) == (kind, size) for kind, sizes in UNITS.items() for name, size in sizes.items())


@pytest.mark.parametrize("text", ["83.56e6 mm4", "83.56 x 10^6 mm^4", "83.56*10^-6 m4"])
def test_powers_of_ten(text):
    assert read("q", text, Dimension.SECOND_MOMENT) == pytest.approx(8356e-8)


@pytest.mark.parametrize(
    "text", ["5 mN", "5 mPa", "5 Mm", "5 ton", "1,500 mm", "20'-6\"", "5 m^-2", "10⁶ mm4", "1 2 m"]
)
@pytest.mark.parametrize("dimension", Dimension)
def test_doubtful_spellings_hold(text, dimension):
    with pytest.raises(NoResultError):
        read("q", text, dimension)
