"""The benchmark's rows. Each times one job through HTTP, reading the reply included."""

from jobs import (
    client,
    files,
    fitting,
    living,
    load,
    observing,
    outputs,
    predicting,
    scale,
    simulating,
    solvers,
    survey,
    validating,
)

SECTIONS = {
    "The glacier survey": survey.JOBS,
    "Fitting": fitting.JOBS,
    "Predicting": predicting.JOBS,
    "Volumes, gradients and contours": outputs.JOBS,
    "Simulating": simulating.JOBS,
    "Variograms and validation": validating.JOBS,
    "Other observations": observing.JOBS,
    "Living models": living.JOBS,
    "Formats": files.JOBS,
    "The Python client": client.JOBS,
    "Each solver on 50,000 rows": solvers.JOBS,
    "Large problems": scale.JOBS,
    "Serving": load.JOBS,
}
