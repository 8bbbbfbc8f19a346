"""The solvers against textbook formulas, in kN and m."""

from math import hypot, sqrt

import pytest

EI = 210e6 * 8356e-8
BEAM = {"span": "6 m", "E": "210 GPa", "I": "8356 cm^4", "supports": "simple", "limit": "L/250"}
UNIFORM = [{"uniform": "12 kN/m"}]
# The formulas for portal frames neglect axial strain.
STIFF = {"E": "210 GPa", "I": "8356 cm^4", "A": "100 m^2"}


def near(expected):
    return pytest.approx(expected, rel=1e-3, abs=1e-9)


def places(**nodes):
    return {name: {"x_m": x, "y_m": y} for name, (x, y) in nodes.items()}


def joining(*names):
    return {name: {"from": name[0], "to": name[1]} for name in names}


def forces(output):
    return [reaction["force_kN"] for reaction in output["reactions"]]


def test_a_simple_beam_under_a_uniform_load(beam):
    output = beam(BEAM | {"loads": UNIFORM})
    assert output["deflection_mm"] == near(5e3 * 12 * 6**4 / (384 * EI))
    assert output["max_sagging_kNm"] == near(54)
    assert output["max_hogging_kNm"] == near(0)
    assert output["max_shear_kN"] == near(36)
    assert forces(output) == near([36, 36])
    assert output["limit_mm"] == 24
    assert beam.passes(output) is True


@pytest.mark.parametrize("b", [0.01, 0.7, 2, 3])
def test_a_point_load_deflects_most_away_from_itself(beam, b):
    output = beam(BEAM | {"loads": [{"point": "20 kN", "at_m": 6 - b}]})
    assert output["deflection_mm"] == near(20e3 * b * (36 - b**2) ** 1.5 / (9 * sqrt(3) * 6 * EI))
    assert output["deflection_at_m"] == near(sqrt((36 - b**2) / 3))
    assert output["max_moment_kNm"] == near(20 * b * (6 - b) / 6)
    assert forces(output) == near([20 * b / 6, 20 * (6 - b) / 6])


@pytest.mark.parametrize(
    ("supports", "load", "deflection", "moment"),
    [
        ("cantilever", UNIFORM[0], 12 * 6**4 / 8, 216),
        ("cantilever", {"point": "20 kN", "at": "6000 mm"}, 20 * 6**3 / 3, 120),
        ("cantilever", {"point": "-20 kN", "at": "2 m"}, 20 * 2**2 * (18 - 2) / 6, 40),
        ("cantilever", {"uniform": "12 kN/m", "to": "2 m"}, 12 * 2**3 * (24 - 2) / 24, 24),
        ([{"at": "6 m", "type": "fixed"}], {"point": "20 kN", "at": "0 m"}, 20 * 6**3 / 3, 120),
        ("fixed", UNIFORM[0], 12 * 6**4 / 384, 36),
        ("propped", UNIFORM[0], 12 * 6**4 * (39 + 55 * sqrt(33)) / 65536, 54),
        (["0 m", "4 m"], {"point": "20 kN", "at": "6 m"}, 20 * 2**2 * 6 / 3, 40),
    ],
)
def test_other_supports(beam, supports, load, deflection, moment):
    output = beam(BEAM | {"supports": supports, "loads": [load]})
    assert output["deflection_mm"] == near(1e3 * deflection / EI)
    assert output["max_moment_kNm"] == near(moment)


def test_two_spans(beam):
    output = beam(BEAM | {"span": "12 m", "supports": ["0 m", "12 m", "6 m"], "loads": UNIFORM})
    assert output["deflection_mm"] == near(12e3 * 6**4 * (39 + 55 * sqrt(33)) / (65536 * EI))
    assert output["max_hogging_kNm"] == near(54)
    assert output["max_sagging_kNm"] == near(9 * 12 * 36 / 128)
    assert forces(output) == near([27, 90, 27])
    assert output["limit_mm"] == 24


def test_a_short_span_is_held_to_its_own_limit(beam):
    loads = [{"uniform": "12 kN/m", "to": "6 m"}]
    output = beam(BEAM | {"span": "7 m", "supports": ["0 m", "6 m"], "loads": loads})
    assert output["deflection_mm"] == near(12e3 * 6**3 / (24 * EI))
    assert output["limit_mm"] == near(4)
    assert output["max_deflection_mm"] == near(5e3 * 12 * 6**4 / (384 * EI))
    assert beam.passes(output) is False


def test_us_units(beam):
    loads = [{"point": "10 kips", "at": "120 in"}]
    given = {"span": "20 ft", "E": "29000 ksi", "I": "510 in^4", "supports": ["0 ft", "240 in"], "limit": "1 in"}
    output = beam(given | {"loads": loads})
    assert output["deflection_mm"] == near(25.4 * 10 * 240**3 / (48 * 29000 * 510))
    assert output["limit_mm"] == near(25.4)


def test_without_a_limit_there_is_neither_pass_nor_failure(beam):
    output = beam(BEAM | {"loads": UNIFORM, "limit": None})
    assert output["limit_mm"] is None
    assert beam.passes(output) is None


def test_a_truss_with_a_redundant_bar(truss):
    members = joining("AD", "BD", "DC")
    given = {"nodes": places(A=(-3, 4), B=(0, 4), C=(3, 4), D=(0, 0)), "members": members, "E": "200 GPa", "A_cm2": 10}
    output = truss(given | {"supports": dict.fromkeys("ABC", "pin"), "loads": [{"node": "D", "fy": "-100 kN"}]})
    middle = 100 / (1 + 2 * 0.8**3)
    assert [output["members"][name]["axial_kN"] for name in members] == near([middle * 0.64, middle, middle * 0.64])
    assert output["deflection_mm"] == near(1e3 * middle * 4 / 200e3)
    assert output["reactions"]["A"] == near({"fx_kN": -middle * 0.64 * 0.6, "fy_kN": middle * 0.64 * 0.8})


def test_a_bracket_with_unlike_bars(truss):
    members = joining("AC", "BC", "AB")
    members["BC"]["A"] = "20 cm^2"
    given = {"nodes": places(A=(0, 3), B=(0, 0), C=(4, 3)), "members": members, "E": "200 GPa", "A": "10 cm^2"}
    output = truss(given | {"supports": {"A": "pin", "B": "wall_roller"}, "loads": [{"node": "C", "fy_kN": -30}]})
    down = (40**2 * 4 + 50**2 * 5 / 2 + 30**2 * 3) / (30 * 200e3)
    assert output["deflection_mm"] == near(1e3 * hypot(down, 40 * 4 / 200e3))
    assert output["max_tension_kN"] == near(40)
    assert output["max_compression_kN"] == near(50)


PORTAL = STIFF | {"nodes": places(A=(0, 0), B=(0, 4), C=(6, 4), D=(6, 0)), "members": joining("AB", "BC", "CD")}
K = 4 / 6


def test_a_fixed_portal_sways(frame):
    output = frame(PORTAL | {"supports": {"A": "fixed", "D": "fixed"}, "loads": [{"node": "B", "fx": "10 kN"}]})
    assert output["max_dx_mm"] == near(10e3 * 4**3 * (3 * K + 2) / (12 * EI * (6 * K + 1)))
    base = 10 * 4 * (3 * K + 1) / (2 * (6 * K + 1))
    assert output["reactions"]["A"] == near({"fx_kN": -5, "fy_kN": -(40 - 2 * base) / 6, "moment_kNm": base})


def test_a_pinned_portal_sags_between_its_nodes(frame):
    output = frame(PORTAL | {"supports": {"A": "pin", "D": "pin"}, "loads": [{"member": "BC", "wy": "-10 kN/m"}]})
    knee = 10 * 36 / (4 * (2 * K + 3))
    assert output["deflection_mm"] == near(1e3 * (5 * 10 * 6**4 / 384 - knee * 36 / 8) / EI)
    assert output["deflection_member"] == "BC"
    assert output["deflection_at_m"] == near(3)
    assert output["members"]["AB"]["max_moment_kNm"] == near(knee)
    assert output["max_moment_kNm"] == near(45 - knee)
    assert output["reactions"]["A"]["fx_kN"] == near(knee / 4)
    assert output["members"]["CD"]["axial_kN"] == near(-30)


def test_a_hinged_beam_is_simply_supported(frame):
    members = PORTAL["members"] | {"BC": {"from": "C", "to": "B", "hinge": "both"}}
    loads = [{"member": "BC", "fy": "-20 kN", "at": "3 m"}]
    output = frame(PORTAL | {"members": members, "supports": {"A": "fixed", "D": "fixed"}, "loads": loads})
    assert output["deflection_mm"] == near(20e3 * 6**3 / (48 * EI))
    assert output["max_moment_kNm"] == near(30)


@pytest.mark.parametrize("member", ["AB", "BA"])
@pytest.mark.parametrize("tip", [(3, 4), (-3, 4), (3, -4), (-4, -3), (0, 5), (0, -5), (-5, 0)])
def test_a_cantilever_at_any_angle(frame, tip, member):
    given = STIFF | {"A": "1 cm^2", "nodes": places(A=(0, 0), B=tip), "members": joining(member)}
    output = frame(given | {"supports": {"A": "fixed"}, "loads": [{"member": member, "wx_kN_m": 1, "wy_kN_m": -2}]})
    cos = tip[0] / 5
    sin = tip[1] / 5
    along = (cos - 2 * sin) * 5**2 / (2 * 210e2)
    across = (-sin - 2 * cos) * 5**4 / (8 * EI)
    assert output["deflection_mm"] == near(1e3 * hypot(along, across))
    assert output["max_dy_mm"] >= 0.999 * abs(output["nodes"]["B"]["dy_mm"])
    assert output["nodes"]["B"]["dx_mm"] == near(1e3 * (along * cos - across * sin))
    assert output["members"][member]["axial_kN"] == near(5 * (cos - 2 * sin))


def test_a_moment_at_a_node(frame):
    given = STIFF | {"nodes": places(A=(0, 0), B=(5, 0)), "members": joining("AB"), "supports": {"A": "fixed"}}
    output = frame(given | {"loads": [{"node": "B", "moment": "8 kNm"}], "span": "5 m", "limit": "L/1000"})
    assert output["nodes"]["B"]["dy_mm"] == near(8e3 * 25 / (2 * EI))
    assert output["limit_mm"] == 5
    assert frame.passes(output) is False
