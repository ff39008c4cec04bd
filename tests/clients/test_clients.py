"""The tools that users bring, against a server at KRIGED_URL: curl, pandas, pyarrow, GDAL and generated clients."""

import importlib
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import requests

ROOT = Path(__file__).resolve().parents[2]
URL = os.environ["KRIGED_URL"]
GRID = {
    "bounds": [-225000, -2705000, 255000, -2305000],
    "cell": 10000,
    "mask": json.loads((ROOT / "examples/basin.geojson").read_text()),
}


def post(path, **arguments):
    reply = requests.post(URL + path, **arguments)
    assert reply.ok, reply.text
    return reply


def tool(name):
    return Path(sys.executable).with_name(name)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    subprocess.run([ROOT / "examples/glacier.sh", URL, "800"], cwd=folder, check=True)
    return folder


def test_the_glacier_example_maps_what_it_simulates(story):
    mean = np.array(json.loads((story / "map.json").read_text())["mean"], float)
    share = np.array(json.loads((story / "simulations.json").read_text())["exceedance"][0], float)
    assert np.isfinite(mean).sum() > 5000
    assert (share[mean > 4] > 0.5).all() and (share[mean < 2] < 0.5).all()


@pytest.mark.parametrize(
    "page", ["README.md", "docs/guide.md", "docs/formats.md", "docs/living-models.md", "docs/python.md"]
)
def test_the_manuals_examples_run(page, story):
    text = (ROOT / page).read_text().replace("localhost:8080", URL.removeprefix("http://"))
    if not (story / "examples").exists():
        (story / "examples").symlink_to(ROOT / "examples")
    script = "".join(block for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL) if "curl" in block)
    strict = 'set -euo pipefail\ncurl() { command curl --fail-with-body "$@"; }\n'
    program = "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    assert script or program
    subprocess.run(["bash", "-c", strict + script], cwd=story, check=True)
    subprocess.run([sys.executable, "-c", program], cwd=story, check=True)


def test_gdal_reads_the_geotiff(story):
    request = {"at": {"grid": GRID}, "thresholds": [3]}
    (story / "map.tif").write_bytes(post("/v1/models/slope/predict?format=geotiff", json=request).content)
    info = json.loads(subprocess.check_output(["gdalinfo", "-json", story / "map.tif"]))
    assert info["stac"]["proj:epsg"] == 3413 and info["geoTransform"] == [-225000, 10000, 0, -2305000, 0, -10000]
    assert [(band["description"], band["type"], band["noDataValue"]) for band in info["bands"]] == [
        (name, "Float64", "NaN") for name in ("mean", "sd", "exceedance_3")
    ]
    point = post("/v1/models/slope/predict", json={**request, "at": {"points": [[60000, -2440000]]}}).json()
    found = subprocess.check_output(["gdallocationinfo", "-valonly", "-geoloc", story / "map.tif", "60000", "-2440000"])
    assert [float(value) for value in found.split()] == pytest.approx(
        [*point["mean"], *point["sd"], *point["exceedance"][0]], rel=1e-11
    )


def test_geojson_is_where_gdal_expects_it(story):
    (story / "point.geojson").write_bytes(
        post("/v1/models/slope/predict?format=geojson", json={"at": {"points": [[60000, -2440000]]}}).content
    )
    command = [
        "ogr2ogr",
        "-f",
        "CSV",
        "/vsistdout/",
        story / "point.geojson",
        "-t_srs",
        "EPSG:3413",
        "-lco",
        "GEOMETRY=AS_XY",
    ]
    assert pd.read_csv(io.BytesIO(subprocess.check_output(command))).iloc[0, :2].tolist() == pytest.approx(
        [60000, -2440000], abs=1e-3
    )


def as_stream(frame, file):
    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


WRITERS = [
    pd.DataFrame.to_csv,
    pd.DataFrame.to_feather,
    pd.DataFrame.to_parquet,
    as_stream,
    lambda frame, file: frame.to_parquet(file, compression="zstd"),
    lambda frame, file: frame.to_parquet(file, compression="gzip"),
    lambda frame, file: frame.to_json(file, orient="records", date_format="iso"),
]


@pytest.mark.parametrize("write", WRITERS)
def test_pandas_round_trips_a_table(write):
    when = pd.to_datetime(["2025-01-01 06:30", None, "1959-03-01 00:00"], utc=True)
    frame = pd.DataFrame(
        {"x": [0.1, np.nan, 2.5], "count": [1, 2, 3], "when": when, "site": pd.Categorical(["a", "µ", "a"])}
    )
    write(frame, file := io.BytesIO())
    dataset = post("/v1/datasets", files={"file": file.getvalue()}).json()["id"]
    for name, read in [("arrow", pd.read_feather), ("csv", lambda file: pd.read_csv(file, parse_dates=["when"]))]:
        back = read(io.BytesIO(requests.get(f"{URL}/v1/datasets/{dataset}/data?format={name}").content))
        pd.testing.assert_frame_equal(back[frame.columns].astype(frame.dtypes), frame)


def through_service(frame, write):
    write(frame, file := io.BytesIO())
    dataset = post("/v1/datasets", data=file.getvalue()).json()["id"]
    return pd.read_feather(io.BytesIO(requests.get(f"{URL}/v1/datasets/{dataset}/data?format=arrow").content))


@pytest.mark.parametrize("write", [as_stream, pd.DataFrame.to_feather, pd.DataFrame.to_parquet])
def test_periods_and_indexes_are_what_pandas_means(write):
    months = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
    frequencies = [f"{unit}-{month}" for unit in "YQ" for month in months] + [
        "M",
        "3M",
        "D",
        "h",
        "15min",
        "s",
        "ms",
        "us",
        "ns",
    ]
    frequencies += [f"W-{day}" for day in ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]]
    times = pd.to_datetime(["1959-03-01 06:30", None, "2024-12-31 23:00"])
    frame = pd.DataFrame({frequency: times.to_period(frequency) for frequency in frequencies})
    back = through_service(frame, write)
    for name in frame:
        starts = pd.PeriodIndex(frame[name].tolist()).start_time
        assert back[name].dt.tz_localize(None).astype(str).tolist() == pd.Series(starts).astype(str).tolist(), name

    days = pd.date_range("2024-03-01", periods=3, tz="UTC")
    for index in [
        pd.RangeIndex(1990, 1996, 2, name="year"),
        pd.Index([0.5, 1.5, 4], name="depth"),
        days,
        pd.MultiIndex.from_arrays([["a", "a", "b"], days], names=["site", None]),
    ]:
        frame = pd.DataFrame({"z": [1.0, 2.0, 3.0]}, index)
        expected = frame.reset_index()
        pd.testing.assert_frame_equal(through_service(frame, write).astype(expected.dtypes), expected)
    frame = pd.DataFrame({"z": [1.0, 2.0, 3.0, 4.0]})
    assert through_service(frame[frame.z != 2], write).to_dict("list") == {"z": [1, 3, 4]}


@pytest.fixture(scope="module")
def generated(story):
    generate = [
        tool("openapi-python-client"),
        "generate",
        "--path",
        ROOT / "openapi.yaml",
        "--meta",
        "none",
        "--output-path",
        story / "generated",
    ]
    subprocess.run(generate, check=True)
    sys.path.insert(0, str(story))
    client, types = importlib.import_module("generated").Client(URL), importlib.import_module("generated.models")

    def call(operation, *path, body):
        return importlib.import_module(f"generated.api.{operation}").sync(*path, client=client, body=body)

    return call, types


def test_a_generated_client_runs_the_glacier_story(story, generated):
    call, types = generated
    spec = json.loads((story / "model.json").read_text())["spec"]
    columns = requests.get(f"{URL}/v1/datasets/{spec['dataset']}/data").json()["columns"]
    dataset = call(
        "datasets.create_dataset", body=types.DatasetRequest.from_dict({"crs": "EPSG:3413", "columns": columns})
    )
    spec = {**spec, "name": "generated", "dataset": dataset.id}
    model = call("models.create_model", body=types.ModelSpec.from_dict(spec))
    request = {"at": {"grid": GRID}, "thresholds": [3], "include_noise": True}
    draws = {**request, "count": 100, "seed": 1}
    assert (
        call("models.predict", model.id, body=types.PredictRequest.from_dict(request)).sd
        == post("/v1/models/slope/predict", json=request).json()["sd"]
    )
    assert (
        call("models.simulate", model.id, body=types.SimulateRequest.from_dict(draws)).exceedance
        == post("/v1/models/slope/simulate", json=draws).json()["exceedance"]
    )


def test_a_generated_client_reads_the_result_of_each_job(story, generated):
    _, types = generated
    client = importlib.import_module("generated").Client(URL)
    result_of = importlib.import_module("generated.api.jobs.get_job_result").sync
    at, rows = {"points": [[0, -2500000]]}, {"columns": {"x": [0, 1, 2, 3], "z": [1, 3, 2, 5]}}
    for path, body, kind in [
        ("/datasets", rows, types.Dataset),
        ("/models", {"dataset": rows, "inputs": ["x"], "target": "z"}, types.Model),
        ("/models/slope/predict", {"at": at}, types.Estimates),
        ("/models/slope/simulate", {"at": at, "count": 2}, types.Estimates),
        ("/models/slope/validate", {"method": "loo"}, types.Validation),
        ("/models/slope/suggest", {"goal": "maximum", "at": at}, types.Suggestions),
    ]:
        job = requests.post(f"{URL}/v1{path}", json=body, headers={"Prefer": "respond-async"}).json()
        assert isinstance(result_of(job["id"], client=client), kind)


@pytest.mark.parametrize(
    "fields",
    [
        {"target": "found"},
        {"target": "arsenic", "floor": 0, "noise": {"varies": True}, "mean": {"covariates": ["soil"]}},
        {"target": ["birds", "sown"], "likelihood": {"type": "poisson", "exposure_column": ["hours", None]}},
        {"target": ["cadmium", "zinc"], "inputs": ["x", "y", "soil"]},
    ],
)
def test_a_generated_client_takes_every_kind_of_model(generated, fields):
    call, types = generated
    dataset = post("/v1/datasets", data=subprocess.check_output(["awk", "-f", ROOT / "examples/sites.awk"])).json()
    spec = {"dataset": dataset["id"], "inputs": ["x", "y"], "kernel": {"type": "matern", "length_scale": 30}, **fields}
    model = call("models.create_model", body=types.ModelSpec.from_dict(spec))
    assert model.spec.to_dict() == requests.get(f"{URL}/v1/models/{model.id}").json()["spec"]
    target = fields["target"][-1] if isinstance(fields["target"], list) else fields["target"]
    scores = call("models.validate", model.id, body=types.ValidateRequest(target=target)).scores
    assert scores.to_dict() == post(f"/v1/models/{model.id}/validate", json={"target": target}).json()["scores"]
    assert call("models.validate", model.id, body=types.ValidateRequest(target="x")).code == "unknown_column"


def test_schemathesis_finds_no_server_error_and_no_reply_off_the_schema(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        tool("schemathesis"),
        "run",
        ROOT / "openapi.yaml",
        "--url",
        URL,
        "--checks",
        checks,
        "--max-examples",
        "15",
        "--seed",
        "1",
        "--phases",
        "examples,fuzzing",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
