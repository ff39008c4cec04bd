"""Volumes, gradients and contours, from a fitted model."""

import contourpy
import numpy as np
import orjson

from cases import Case
from inputs import Array, centres
from peers import scikit
from service import Service
from timing import Jobs, Row, race, same

JOBS = Jobs()
SIZES = (100, 2000)


@JOBS.each("A volume of 60 × 60 × 60 means, {}", *(Case(rows, 3) for rows in SIZES))
def volume(service: Service, case: Case) -> Row:
    model, peer, steps = service.fit(case.dataset, case.spec()), scikit.fixed(case), centres(60)
    z, y, x = np.meshgrid(steps, steps[::-1], steps, indexing="ij")
    places = np.column_stack([x.ravel(), y.ravel(), z.ravel()])
    request = {"at": {"grid": {"bounds": [0, 0, 0, 1, 1, 1], "cell": 1 / 60}}, "outputs": ["mean"]}
    peers = {"scikit-learn": lambda: scikit.means(peer, places)}
    return race(lambda: service.ask_arrow(model, "predict", request)[-1], peers, same)


@JOBS.each("10,000 gradients, {}", *(Case(rows, 2) for rows in SIZES))
def gradients(service: Service, case: Case) -> Row:
    model, peer = service.fit(case.dataset, case.spec()), scikit.fixed(case)

    def differences() -> Array:
        ahead, behind = (
            [scikit.means(peer, case.places + step) for step in size * np.eye(2)] for size in (1e-6, -1e-6)
        )
        return np.asarray(np.subtract(ahead, behind) / 2e-6)

    request = {**case.at, "outputs": ["gradient"]}
    return race(lambda: service.ask(model, "predict", request)["gradient"], {"scikit-learn": differences}, same)


@JOBS.each("Nine contours of a 400 × 400 map, {}", *(Case(rows, 2) for rows in SIZES))
def contours(service: Service, case: Case) -> Row:
    model, peer, steps = service.fit(case.dataset, case.spec()), scikit.fixed(case), centres(400)
    places, levels = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2), np.linspace(-2, 2, 9)
    request = {
        "at": {"grid": {"bounds": [0, 0, 1, 1], "cell": 1 / 400}},
        "outputs": ["mean"],
        "contours": {"levels": levels},
    }

    def ours() -> list[Array]:
        features = orjson.loads(service.send(f"/v1/models/{model['id']}/predict?format=geojson", request))["features"]
        return [np.array(feature["geometry"]["coordinates"]) for feature in features]

    def theirs() -> list[Array]:
        tracer = contourpy.contour_generator(steps, steps, scikit.means(peer, places).reshape(400, 400))
        return [np.asarray(line) for level in levels for line in tracer.lines(level)]

    def length(lines: list[Array]) -> float:
        return float(sum(np.linalg.norm(np.diff(line, axis=0), axis=1).sum() for line in lines))

    return race(
        ours, {"scikit-learn, ContourPy": theirs}, lambda a, b: (True, f"length {length(a):.2f}, {length(b):.2f}")
    )
