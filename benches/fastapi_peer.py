"""scikit-learn behind FastAPI, fitted to the file that ROWS names."""

import os

import numpy as np
import pandas as pd
from fastapi import FastAPI

from peers import scikit

model = scikit.glacier(pd.read_csv(os.environ["ROWS"]))
app = FastAPI()


async def predict(body: dict[str, dict[str, list[list[float]]]]) -> dict[str, list[float]]:
    mean, sd = model.predict(np.array(body["at"]["points"]), return_std=True)
    return {"mean": mean.tolist(), "sd": sd.tolist()}


app.add_api_route("/predict", predict, methods=["POST"])
