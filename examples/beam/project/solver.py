"""Reads a beam as JSON on stdin, and prints its deflection, 5 w L^4 / 384 E I, as JSON."""

import json
import sys

beam = json.load(sys.stdin)
span = beam["span_m"] * 1e3
load = beam["load_kN_m"]  # in mm and N/mm
stiffness = beam["E_GPa"] * 1e3 * beam["I_cm4"] * 1e4
json.dump({"deflection_mm": 5 * load * span**4 / (384 * stiffness), "limit_mm": span / beam["limit_ratio"]}, sys.stdout)
