"""Each kernel's totals of the counters named after the folder, also where the passes rotated."""
import sys

import pandas as pd

folder, *counters = sys.argv[1:]
rows = pd.read_csv(f"{folder}/pmc_perf.csv", keep_default_na=False, na_values=[""])
shapes = rows.groupby(["Kernel_Name", "Grid_Size", "Workgroup_Size"])
by_shape = shapes[counters].mean().mul(shapes.size(), axis="index")
totals = by_shape.groupby("Kernel_Name").agg(lambda column: column.sum(skipna=False))
print(totals.to_csv(float_format="%.0f"), end="")
