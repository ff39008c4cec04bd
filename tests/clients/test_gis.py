"""Files as GDAL, GeoPandas and spreadsheets write them go in, and GDAL finds each output in the right place."""

import datetime
import io
import os
import subprocess
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyproj
import pytest
import rasterio
import requests
import shapely
from rasterio.transform import Affine

URL = os.environ["KRIGED_URL"] + "/v1"
WEST, NORTH = 500_000, 5_500_100
RANDOM = np.random.default_rng(0)
X, Y = WEST + RANDOM.uniform(0, 100, 12), NORTH - RANDOM.uniform(0, 100, 12)
WELLS = gpd.GeoDataFrame(
    {
        "site": [f"Mühle {number}" for number in range(12)],
        "day": pd.date_range("2024-02-25", periods=12),
        "z": [*RANDOM.uniform(1, 9, 11).round(9), np.nan],
    },
    geometry=gpd.points_from_xy(X, Y, np.arange(12)),
    crs=25832,
)
FRAME = shapely.box(WEST, NORTH - 60, WEST + 60, NORTH).difference(
    shapely.box(WEST + 10, NORTH - 30, WEST + 30, NORTH - 10)
)
ISLANDS = shapely.MultiPolygon([shapely.box(WEST + x, NORTH - 100, WEST + x + 10, NORTH - 80) for x in (0, 80)])
FIELDS = gpd.GeoDataFrame({"name": ["frame", "islands"]}, geometry=[FRAME, ISLANDS], crs=25832)
TRANSFORM = Affine(2, 0, WEST, 0, -2.5, NORTH)


def post(path, **arguments):
    reply = requests.post(URL + path, **arguments)
    assert reply.ok, reply.text
    return reply


def upload(data, **options):
    dataset = post("/datasets", data=data, params=options).json()
    return dataset, pd.DataFrame(requests.get(f"{URL}/datasets/{dataset['id']}/data").json()["columns"])


def zipped(folder):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in folder.iterdir():
            archive.write(path, f"survey/{path.name}")
    return file.getvalue()


def saved(frame, kind, folder):
    path = folder / f"layer.{kind.split()[0]}"
    if kind == "arrow":
        table = pa.table(frame.to_arrow(geometry_encoding="geoarrow"))
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write(table)
    elif kind.startswith("parquet"):
        frame.to_parquet(path, compression="brotli", geometry_encoding="geoarrow" if "native" in kind else "WKB")
    elif kind == "shp latin":
        frame.to_file(path, encoding="cp1252")
    else:
        frame.to_file(path)
    return zipped(folder) if path.suffix == ".shp" else path.read_bytes()


def predict(model, kind, **request):
    return post(f"/models/{model}/predict?format={kind}", json=request)


def fit(dataset, **changes):
    kernel = {"type": "exponential", "variance": 2, "length_scale": 40}
    spec = {"dataset": dataset, "inputs": ["x", "y"], "target": "z", "kernel": kernel, "noise": {"variance": 0.1}}
    return post("/models", json=spec | changes).json()["id"]


@pytest.fixture(scope="module")
def wells():
    columns = {"x": [*X[:11]], "y": [*Y[:11]], "z": [*WELLS.z[:11]], "<dépth>": list(range(11))}
    return post("/datasets", json={"columns": columns, "crs": "EPSG:25832"}).json()["id"]


@pytest.fixture(scope="module")
def model(wells):
    return fit(wells)


KINDS = ["shp", "shp latin", "gpkg", "geojson", "parquet", "parquet native", "arrow"]


@pytest.mark.filterwarnings("ignore:Field day")
@pytest.mark.parametrize("kind", KINDS)
def test_points_come_with_their_system(kind, model, tmp_path):
    dataset, table = upload(saved(WELLS, kind, tmp_path))
    assert (dataset["crs"], dataset["warnings"]) == ("EPSG:25832", [])
    np.testing.assert_allclose(table[["x", "y", "elevation", "z"]], np.c_[X, Y, np.arange(12), WELLS.z], rtol=1e-14)
    assert list(table.site) == list(WELLS.site) and table.day[5] == "2024-03-01T00:00:00Z"

    elsewhere, _ = upload(saved(WELLS.to_crs(4326), kind, tmp_path))
    found = predict(model, "json", at={"dataset": elsewhere["id"]}).json()["mean"]
    assert found == pytest.approx(predict(model, "json", at={"points": np.c_[X, Y].tolist()}).json()["mean"], abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_polygons_are_regions_and_masks(kind, model, tmp_path):
    fields, own = upload(saved(FIELDS.to_crs(3035), kind, tmp_path))[0]["id"], FIELDS.__geo_interface__
    found = predict(model, "json", at={"regions": fields}, carry=["name"]).json()
    assert found["mean"] == pytest.approx(predict(model, "json", at={"regions": own}).json()["mean"], abs=0.01)
    assert found["area"] == pytest.approx(list(FIELDS.area / 0.9996**2), rel=1e-5)
    assert found["carried"] == {"name": ["frame", "islands"]}
    cells = np.array(predict(model, "json", at={"grid": {"cell": 10, "mask": fields}}).json()["mean"], float)
    assert np.isfinite(cells).sum() == 36


def test_a_curve_is_not_taken_for_a_point(tmp_path):
    (tmp_path / "a.csv").write_text('id,WKT\n1,"COMPOUNDCURVE (CIRCULARSTRING (0 0,1 1,2 0))"\n')
    subprocess.run(["ogr2ogr", "a.gpkg", "a.csv"], cwd=tmp_path, check=True)
    assert "curve" in requests.post(f"{URL}/datasets", data=(tmp_path / "a.gpkg").read_bytes()).json()["detail"]


def test_a_layer_is_chosen_by_name(tmp_path):
    for name, frame in (("wells", WELLS), ("fields", FIELDS)):
        frame.to_file(tmp_path / "both.gpkg", layer=name)
    file = (tmp_path / "both.gpkg").read_bytes()
    assert "`layer`" in requests.post(f"{URL}/datasets", data=file).json()["detail"]
    assert list(upload(file, layer="fields")[1].name) == ["frame", "islands"]


@pytest.mark.parametrize("code", [4326, 4269, 3857, 2263, 27700, 28992, 31467, 3413, 2056, 5070, 32755, 2193, 7415])
def test_a_prj_without_a_code_is_identified(code, tmp_path):
    FIELDS.to_file(tmp_path / "a.shp")
    crs = pyproj.CRS(code)
    flat, esri = crs.sub_crs_list[0] if crs.is_compound else crs, crs.to_wkt("WKT1_ESRI")
    for text in (esri, esri.replace(esri.split('"')[1], "custom", 1), crs.to_wkt("WKT1_GDAL"), crs.to_wkt()):
        (tmp_path / "a.prj").write_text(text)
        found = pyproj.CRS(upload(zipped(tmp_path))[0]["crs"])
        assert found.to_wkt("WKT1_ESRI").split('"', 2)[2] == flat.to_wkt("WKT1_ESRI").split('"', 2)[2]


def test_a_system_without_a_code_is_not_guessed(tmp_path):
    FIELDS.to_crs("+proj=tmerc +lon_0=9.1 +ellps=GRS80").to_file(tmp_path / "a.shp")
    dataset, _ = upload(zipped(tmp_path))
    assert dataset["crs"] is None and dataset["warnings"][0]["code"] == "unknown_crs"


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_workbooks(engine):
    file, table = io.BytesIO(), pd.DataFrame(WELLS.drop(columns="geometry"))
    limits = pd.DataFrame({"z": [1.125, "<0,5", 2.25], "when": [datetime.datetime(2024, 5, 1, 12, 30)] * 3})
    with pd.ExcelWriter(file, engine=engine) as book:
        pd.DataFrame(["About this survey", "by the lab"]).to_excel(book, sheet_name="Notes", header=False, index=False)
        pd.DataFrame([["Wells", "spring"]]).to_excel(book, sheet_name="Wells", header=False, index=False)
        table.to_excel(book, sheet_name="Wells", startrow=2 if engine == "openpyxl" else 1, index=False)
        limits.to_excel(book, sheet_name="Limits", startcol=2, index=False)
    dataset, found = upload(file.getvalue())
    assert list(found) == ["site", "day", "z"] and found.day[5] == "2024-03-01T00:00:00Z"
    np.testing.assert_array_equal(found.z, WELLS.z)
    assert any("`Limits`" in warning["detail"] for warning in dataset["warnings"])
    found = upload(file.getvalue(), sheet="limits")[1]
    assert found.to_dict("list") == {"z": [1.125, "<0.5", 2.25], "when": ["2024-05-01T12:30:00Z"] * 3}


def write_raster(path, values, **options):
    profile = {"driver": "GTiff", "crs": "EPSG:25832", "transform": TRANSFORM, "dtype": values.dtype} | options
    return rasterio.open(path, "w", count=len(values), height=values.shape[1], width=values.shape[2], **profile)


def assert_read_as_by_gdal(path):
    dataset, table = upload(path.read_bytes())
    with rasterio.open(path) as source:
        bands = [band for band, kind in enumerate(source.colorinterp) if kind.name != "alpha"]
        values = source.read(masked=True).astype(float).filled(np.nan)
        expected = (values.T * source.scales + source.offsets).T[bands][:, :: 1 if source.transform.e < 0 else -1]
        np.testing.assert_allclose(table.to_numpy(float).T[2:], expected.reshape(len(bands), -1), rtol=1e-7)
        west, south, east, north = source.bounds
        assert dataset["raster"]["bounds"] == pytest.approx(
            [west, min(south, north), east, max(south, north)], abs=1e-6
        )
        assert dataset["crs"] == (None if path.suffix == ".asc" else source.crs.to_string())
    return dataset


TILED = {"tiled": True, "blockxsize": 16, "blockysize": 32}


@pytest.mark.parametrize(
    ("kind", "bands", "options"),
    [
        *(
            (kind, 1, {"compress": "lzw", "predictor": 2, "nodata": 7})
            for kind in ["u1", "i1", "u2", "i2", "u4", "i4", "i8"]
        ),
        *(("f4", 1, {"compress": method, "nodata": 7}) for method in ("none", "packbits", "deflate", "zstd", "lzw")),
        *((kind, 2, {"compress": "deflate", "predictor": 3, **TILED}) for kind in ("f4", "f8")),
        *(("i2", 3, {"interleave": way, "compress": "lzw", "predictor": 2, **TILED}) for way in ("band", "pixel")),
        ("f4", 3, {"interleave": "band", "blockysize": 7, "endianness": "big", "predictor": 3, "compress": "zstd"}),
        ("f8", 1, {"bigtiff": "yes", "transform": Affine(0.1, 0, 9, 0, 0.1, 49), "crs": "EPSG:4326"}),
        ("f4", 1, {"driver": "COG", "blocksize": 128, "nodata": np.nan}),
        ("f4", 1, {"sparse_ok": True, "nodata": 0, **TILED}),
        ("f4", 1, {"nbits": 16}),
        ("u1", 1, {"nbits": 7, "photometric": "miniswhite"}),
        ("u1", 2, {"alpha": "yes"}),
        ("u1", 3, {"photometric": "rgb"}),
    ],
)
def test_geotiffs(kind, bands, options, tmp_path):
    values = RANDOM.uniform(0, 100, (bands, 40, 50)).astype(kind)
    values[:, 3, 4], values[:, :32, 16:32] = 7, 0
    with write_raster(tmp_path / "a.tif", values, **options) as raster:
        raster.write(values)
    assert_read_as_by_gdal(tmp_path / "a.tif")


def test_what_the_tags_of_gdal_add(tmp_path):
    values = RANDOM.integers(0, 100, (1, 40, 50), "u1")
    with write_raster(tmp_path / "a.tif", values) as raster:
        raster.write(values)
        raster.scales, raster.offsets, raster.descriptions = [0.25], [-3], ["Höhe & <m>"]
        raster.update_tags(AREA_OR_POINT="Point")
        raster.write_colormap(1, {value: (value, 0, 0, 255) for value in range(256)})
        raster.write_mask(values[0] > 20)
        raster.build_overviews([2])
    assert assert_read_as_by_gdal(tmp_path / "a.tif")["columns"][0]["name"] == "Höhe & <m>"


def test_ascii_grids(tmp_path):
    values = RANDOM.uniform(0, 100, (1, 40, 50)).astype("f4")
    values[0, 0, 0] = np.finfo("f4").min
    with write_raster(tmp_path / "a.asc", values, driver="AAIGrid", nodata=values[0, 0, 0]) as raster:
        raster.write(values)
    assert_read_as_by_gdal(tmp_path / "a.asc")
    assert upload(zipped(tmp_path))[0]["crs"] == "EPSG:25832"


def test_a_rotated_or_vast_raster_is_refused(tmp_path):
    for options, shape, words in (
        ({"transform": TRANSFORM * Affine.rotation(10)}, (1, 4, 4), "rotated"),
        ({"sparse_ok": True, "tiled": True}, (1, 40_000, 40_000), "limit"),
    ):
        write_raster(tmp_path / "a.tif", np.broadcast_to(np.uint8(0), shape), **options).close()
        reply = requests.post(f"{URL}/datasets", data=(tmp_path / "a.tif").read_bytes())
        assert reply.status_code == 422 and words in reply.json()["detail"]


def test_gdal_finds_each_layer_of_a_volume(wells):
    model = fit(wells, inputs=["x", "y", "<dépth>"])
    grid = {"bounds": [WEST, NORTH - 100, 0, WEST + 100, NORTH, 10], "cell": [10, 20, 5]}
    with rasterio.open(io.BytesIO(predict(model, "geotiff", at={"grid": grid}).content)) as raster:
        assert raster.crs.to_epsg() == 25832
        assert raster.descriptions == tuple(f"{name} <dépth>={at}" for name in ("mean", "sd") for at in (2.5, 7.5))
        found = next(raster.sample([(WEST + 35, NORTH - 70)]))
    expected = predict(model, "json", at={"points": [[WEST + 35, NORTH - 70, at] for at in (2.5, 7.5)]}).json()
    assert found == pytest.approx(expected["mean"] + expected["sd"], rel=1e-12)


def test_gdal_finds_features_in_the_right_place(model, tmp_path):
    def read(**request):
        return gpd.read_file(io.BytesIO(predict(model, "geojson", **request).content), fid_as_index=True).to_crs(25832)

    points = read(at={"dataset": upload(saved(WELLS, "gpkg", tmp_path))[0]["id"]}, carry=["site"])
    assert list(points.index) == list(range(1, 13)) and list(points.site) == list(WELLS.site)
    assert points.distance(WELLS.geometry, align=False).max() < 1e-3
    regions = read(at={"regions": FIELDS.__geo_interface__})
    assert regions.is_valid.all() and regions.hausdorff_distance(FIELDS.geometry, align=False).max() < 1e-3

    at = {"grid": {"bounds": [WEST, NORTH - 100, WEST + 100, NORTH], "cell": 1}}
    (tmp_path / "map.tif").write_bytes(predict(model, "geotiff", at=at).content)
    subprocess.run(["gdal_contour", "-q", "-a", "level", "-i", "1", "map.tif", "lines.gpkg"], cwd=tmp_path, check=True)
    ours = read(at=at, contours={"interval": 1}).dissolve("level")
    theirs = gpd.read_file(tmp_path / "lines.gpkg").dissolve("level")
    # GDAL draws on to the edge, half a cell past the last centre.
    assert list(ours.index) == list(theirs.index) and ours.hausdorff_distance(theirs.geometry).max() < 1
