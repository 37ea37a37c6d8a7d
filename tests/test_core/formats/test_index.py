"""Files from GeNIe, Netica, aGrUM and others, against answers that were computed elsewhere."""

import csv
import json

import pytest

import credal_exact
import symmte

REFUSED = {
    "RS_Latch": "dynamic network",
    "dsl/": "old DSL format",
    "CostOfTesting": "decision node",
    "errorBN": "above its maximum",
    "made-dog-constant": "credal-set",
    "made-dog-epsilon": "credal-set",
    "made-dog-total": "credal-set",
    "elvira-credal": "credal potentials",
    "pgm20": "child first",
    "pgm-vcredal": "sums to 0.8",
    "hugin-gaussian": "fit=True",
}


def test_each_file_gives_its_answer_or_is_refused_by_name(shared):
    folder = shared / "more-formats"
    rows = [r for r in csv.DictReader((folder / "index.csv").open()) if "evid" not in r["file"]]
    for row in rows:
        file, *upper = (folder / name for name in row["file"].split(" + "))
        options = {"upper": upper[0]} if upper else {}
        path = f"/{row['file']}"
        if causes := [cause for key, cause in REFUSED.items() if f"/{key}" in path]:
            with pytest.raises(symmte.ExactError, match=causes[0]):
                credal_exact.read(file, **options)
            continue
        question, found = (row["target"], json.loads(row["evidence"])), []
        if file.suffix != ".elv":
            found.append(tuple(credal_exact.read(file, **options).query(*question)[row["state"]]))
        if row["lower"] == row["upper"]:
            found.append([symmte.read(file).query(*question)[row["state"]]] * 2)
        for bounds in found:
            expected = [float(row["lower"]), float(row["upper"])]
            assert list(map(float, bounds)) == pytest.approx(expected, abs=1e-12), row["file"]
    assert len(rows) >= 37
