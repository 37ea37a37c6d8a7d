"""A short program that uses both packages. It passes `mypy --strict`."""

from fractions import Fraction
from typing import assert_type

import credal_exact
import symmte

garden = symmte.Network("garden")
garden.add_discrete("Rain", ["no", "yes"], [0.7, 0.3])
garden.add_discrete("Wet", ["no", "yes"], {"no": [0.9, 0.1], "yes": [0.2, 0.8]}, ["Rain"])
print(float(garden.query("Rain", {"Wet": "yes"})["yes"]))
print(float(garden.probability({"Wet": "yes"})))
print(garden.most_probable_explanation({"Wet": "yes"}).states)

pump = symmte.example("pump")
print(float(pump.query("Heat", {"Vibration": (3, 6)}).median()))
print(float(pump.marginals({"Trip": "yes"})["Bearing"]["worn"]))

coin = credal_exact.CredalNetwork("coin")
coin.add("Toss", ["heads", "tails"], credal_exact.dirichlet([7, 3], s=2))
heads = coin.query("Toss")["heads"]
assert_type(heads.lower, Fraction)
print(heads.lower, heads.upper, coin.classify("Toss"))
