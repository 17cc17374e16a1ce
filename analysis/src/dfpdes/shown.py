"""A file's or a run's rows as plots, findings and the report show them."""

from typing import Any

import pandas as pd

from .figures import shown_jobs, shown_runs
from .results import Results, Run


def summary(source: Results | Run) -> pd.DataFrame:
    rows = source.summary.to_frame().T.infer_objects() if isinstance(source, Run) else source.table("summary")
    return shown_runs(rows, bool(source.partial))


def row(run: Run) -> dict[Any, Any]:
    """The run's results. `saturated` is None where it is unknown."""
    found = summary(run).to_dict("records")[0]
    return found | {"saturated": None} if found["saturation_unknown"] else found


def jobs(source: Results | Run) -> pd.DataFrame:
    return shown_jobs(source.table("jobs"), summary(source), bool(source.partial))


def survivors_note(run: Run) -> str:
    """Why the packets that the run delivered, which its series and traces describe, are not typical; or nothing."""
    results = row(run)
    if run.partial:
        return "stopped early"
    if results["saturated"]:
        return "saturated"
    return "too short to tell" if results["saturation_unknown"] else ""
