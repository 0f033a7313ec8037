"""Each kernel's totals of the counters named after the folder, also where the passes rotated or under --sample."""
import sys

import pandas as pd

folder, *counters = sys.argv[1:]
rows = pd.read_csv(f"{folder}/pmc_perf.csv", keep_default_na=False, na_values=[""])
shape = [rows.Kernel_Name, rows.Grid_Size, rows.Workgroup_Size]
is_drawn = rows.reindex(columns=["Flags"]).Flags.astype(str).str.contains("drawn", na=False)
counts = rows[counters]
for stand_ins in (counts[is_drawn].reindex(rows.index), counts):
    counts = counts.fillna(stand_ins.groupby(shape).transform("mean"))
totals = counts.groupby(rows.Kernel_Name).agg(lambda column: column.sum(skipna=False))
print(totals.to_csv(float_format="%.0f"), end="")
