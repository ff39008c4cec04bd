"""The package in clients/python, against a server at KRIGED_URL."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import time

import geopandas as gpd
import httpx
import kriged
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

URL = os.environ["KRIGED_URL"]
X = np.random.default_rng(0).uniform(0, 100, (40, 2))
Z = np.sin(X[:, 0] / 20) + X[:, 1] / 100
FIXED = {"kernel": {"type": "matern", "variance": 1, "length_scale": 30}, "noise": {"variance": 0.01}}
WELLS = gpd.GeoDataFrame({"z": Z}, geometry=gpd.points_from_xy(*X.T), crs=3857)


def stored():
    return [len(httpx.get(f"{URL}/v1/{kind}?limit=1000").json()["items"]) for kind in ("datasets", "models")]


@pytest.fixture
def client():
    """Nothing is left on the server afterwards."""
    before = stored()
    with kriged.Client(URL) as client:
        yield client
    gc.collect()
    assert stored() == before


@pytest.fixture
def model(client):
    yield client.fit(WELLS, ["x", "y"], "z", name="python wells", **FIXED)
    client.delete_name("python wells")


def test_frames_come_back_as_frames(model):
    expected = model.predict(X[:3])["mean"]
    table = model.predict(pd.DataFrame(X[:3], columns=["x", "y"], index=[7, 8, 9]), quantiles=[0.5])
    assert list(table.index) == [7, 8, 9] and list(table["mean"]) == expected == pytest.approx(table["quantile_0.5"])
    points = model.predict(WELLS[:3].to_crs(4326))
    assert points.crs == 4326 and list(points["mean"]) == pytest.approx(expected)
    fields = gpd.GeoDataFrame({"name": ["a"]}, geometry=[shapely.box(0, 0, 50, 20)], crs=3857)
    regions = model.simulate(fields, count=2, carry=["name"])
    assert {"name", "draw_2", "geometry"} < set(regions) and regions["area"][0] == pytest.approx(1000, rel=0.01)


def test_grids_come_back_with_their_system(model):
    mask = gpd.GeoDataFrame(geometry=[shapely.Polygon([(0, 0), (100, 0), (0, 60)])], crs=3857)
    maps = model.predict({"grid": {"cell": [10, 20], "mask": mask}}, thresholds=[0, 1])
    assert maps["exceedance"].dims == ("threshold", "y", "x") and np.isnan(maps["mean"].sel(x=95, y=50))
    assert float(maps["mean"].sel(x=15, y=10)) == model.predict([[15, 10]])["mean"][0]
    assert pyproj.CRS.from_cf(maps.spatial_ref.attrs).to_epsg() == 3857


def test_times_and_stacks(client):
    days = pd.date_range("2025-01-01", periods=40, name="day")
    kernel = FIXED["kernel"] | {"length_scale": [30, 30, 9]}
    rows = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "z": Z}, index=days)
    model = client.fit(rows, ["x", "y", "day"], "z", **FIXED | {"kernel": kernel})
    maps = model.simulate({"grid": {"bounds": [0, 0, days[0], 100, 100, days[2]], "cell": [50, 50, 1]}}, count=4)
    assert maps["draws"].shape == (4, 3, 2, 2) and (maps.day == days[:3]).all()
    by_columns = model.predict({"x": X[:, 0], "y": X[:, 1], "day": days.to_numpy()})["mean"]
    assert by_columns == list(model.predict(rows)["mean"])
    model.delete()


def test_a_name_lives_on(client, model):
    live = client.model("python wells")
    newer = live.append(WELLS[:1].translate(1, 1).to_frame("geometry").assign(z=0.5)).append([{"x": 1, "y": 2, "z": 0}])
    assert newer.info["rows_used"] == 42 and live.predict(X[:1])["model"] == newer.id
    assert len(list(client.models("python wells"))) == 3
    assert len(live.suggest("variance", WELLS, count=2)["points"]) == 2
    with pytest.raises(kriged.KrigedError) as raised:
        client.promote("python wells", model, if_current=model)
    assert (raised.value.code, pickle.loads(pickle.dumps(raised.value)).status) == ("conflict", 409)
    assert client.promote("python wells", model, if_current=newer).id == model.id


def test_problems_and_warnings(client, model):
    with pytest.raises(kriged.KrigedError, match="unknown_column") as raised:
        client.fit(WELLS, ["x", "north"], "z")
    assert raised.value.errors[0]["pointer"] == "/inputs/1"
    with pytest.warns(kriged.KrigedWarning, match="far_from_data"):
        model.predict([[1e6, 1e6]])


def test_a_lost_reply_adds_nothing_twice(client, model):
    lost = [httpx.ReadError("cut"), httpx.ReadError("cut")]

    def lose(_):
        if lost:
            raise lost.pop()

    client.transport.http.event_hooks["response"].append(lose)
    assert model.append({"x": [1], "y": [2], "z": [0]}).info["rows_used"] == 41 and not lost


@pytest.mark.parametrize("after", [0.3, 1.5])
def test_ctrl_c_cancels_the_job(client, after):
    script = f"""
import kriged, math, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits that it is ignored
rows = {{"x": list(range(900)), "y": [row * row % 97 for row in range(900)], "z": [math.sin(row) for row in range(900)]}}
client = kriged.Client("{URL}", progress=True)
print(flush=True)
client.fit(rows, ["x", "y"], "z", kernel={{"type": "matern"}}, fit={{"method": "mcmc", "draws": 50000}})
"""
    process = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.readline()
    time.sleep(after)
    process.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
    assert httpx.get(f"{URL}/v1/jobs?limit=1").json()["items"][0]["status"] == "cancelled"


def test_the_estimator_is_that_of_scikit_learn(client):
    peer = GaussianProcessRegressor(Matern(30, "fixed", nu=1.5), alpha=0.01).fit(X[:30], Z[:30])
    with kriged.Regressor(url=URL, mean={"type": "known", "value": 0}, **FIXED).fit(X[:30], Z[:30]) as ours:
        for spread in ("return_std", "return_cov"):
            pairs = zip(ours.predict(X[30:], **{spread: True}), peer.predict(X[30:], **{spread: True}), strict=True)
            for found, expected in pairs:
                np.testing.assert_allclose(found, expected, atol=1e-9)
        draws = ours.sample_y(X[30:], 2000)
        np.testing.assert_allclose(draws.mean(axis=1), peer.predict(X[30:]), atol=0.05)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).sample_y(X[30:], 2000), draws)
    assert cross_val_score(make_pipeline(StandardScaler(), kriged.Regressor(url=URL)), X, Z, cv=3).min() > 0.95


@pytest.mark.filterwarnings("ignore::kriged.KrigedWarning")
def test_the_estimator_passes_scikit_learns_own_checks(client):
    check_estimator(kriged.Regressor(url=URL), on_skip=None)


def test_the_estimator_needs_no_other_extra(client):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["pandas", "pyarrow", "xarray", "geopandas", "pyproj"]))
import kriged, numpy as np
x = np.linspace(0, 5, 20)[:, None]
assert abs(kriged.Regressor(url="{URL}").fit(x, np.sin(x[:, 0])).predict([[1]])[0] - np.sin(1)) < 1e-3
"""
    subprocess.run([sys.executable, "-c", script], check=True)
