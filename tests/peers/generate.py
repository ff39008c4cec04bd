"""Writes cases.json: what other tools answer, beside the spec that docs/converting.md gives for the same model."""

import json
import subprocess
import tempfile
from pathlib import Path

import gstools
import numpy as np
import pandas as pd
import pykrige
import pyproj
import sklearn
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

random = np.random.default_rng(7)
rows = pd.DataFrame(random.uniform(0, 100, (40, 2)).round(1), columns=["x", "y"])
rows["w"] = random.normal(size=40).round(2)
rows["z"] = (5 + np.sin(rows.x / 15) + np.cos(rows.y / 25) + 0.3 * rows.w + 0.2 * random.normal(size=40)).round(3)
rows["sd"] = random.uniform(0.05, 0.3, 40).round(2)
targets = pd.DataFrame({"x": [12.5, 48.0, 77.7, 130.0], "y": [80.0, 51.5, 9.9, -20.0], "w": [0.5, -1.0, 0.0, 2.0]})
points = targets[["x", "y"]].to_numpy()
PREDICT = {"at": {"points": points.tolist()}, "include_noise": True, "outputs": ["mean", "variance"]}
cases = []


def add(peer, title, model, expect, operation="predict", body=PREDICT, tolerance=1e-7):
    spec = {"inputs": ["x", "y"], "target": "z", "noise": {"variance": 0.1}, **model}
    values = {pointer: np.asarray(value).tolist() for pointer, value in expect.items()}
    case = {"peer": peer, "title": title, "model": spec, "operation": operation, "body": body}
    cases.append({**case, "expect": values, "tolerance": tolerance})


def kernel(name, length, **more):
    return {"type": name, "variance": 2, "length_scale": length, **more}


def from_sklearn():
    peer = f"scikit-learn {sklearn.__version__}"
    known = {"type": "known", "value": 0}
    pairs = [
        (2 * sk.RBF([20, 35]), kernel("squared_exponential", [20, 35])),
        *[(2 * sk.Matern(30, nu=nu), kernel("matern", 30, nu=nu)) for nu in (0.3, 0.5, 1.0, 1.5, 2.5, 7.7)],
        (2 * sk.RationalQuadratic(25, 0.7), kernel("rational_quadratic", 25, alpha=0.7)),
        (0.01 * sk.DotProduct(3), {"type": "linear", "variance": 0.01, "bias": 0.09, "offset": 0}),
        (
            2 * sk.RBF(60) * sk.Matern(40) + 4,
            {
                "type": "sum",
                "terms": [
                    {
                        "type": "product",
                        "terms": [kernel("squared_exponential", 60), {"type": "matern", "length_scale": 40}],
                    },
                    {"type": "constant", "variance": 4},
                ],
            },
        ),
        (
            2 * sk.RBF(20),
            {"type": "expression", "formula": "s * exp(-d^2 / (2 * l^2))", "parameters": {"s": 2, "l": 20}},
        ),
    ]
    for theirs, ours in pairs:
        fitted = GaussianProcessRegressor(theirs + sk.WhiteKernel(0.1), alpha=rows.sd.to_numpy() ** 2, optimizer=None)
        mean, covariance = fitted.fit(rows[["x", "y"]].to_numpy(), rows.z).predict(points, return_cov=True)
        model = {"kernel": ours, "mean": known, "noise": {"variance": 0.1, "sd_column": "sd"}}
        add(
            peer,
            str(theirs),
            model,
            {"/mean": mean, "/covariance": covariance},
            body={**PREDICT, "outputs": ["mean", "covariance"]},
        )
        add(peer, str(theirs), model, {"/log_likelihood": fitted.log_marginal_likelihood_value_}, "fit")
    periodic = GaussianProcessRegressor(2 * sk.ExpSineSquared(1.3, 45) + sk.WhiteKernel(0.1), alpha=0, optimizer=None)
    mean, sd = periodic.fit(rows[["x"]].to_numpy(), rows.z).predict(points[:, :1], return_std=True)
    add(
        peer,
        "ExpSineSquared",
        {"kernel": kernel("periodic", 1.3, period=45, inputs=["x"]), "mean": known},
        {"/mean": mean, "/variance": sd**2},
    )
    best = GaussianProcessRegressor(1.0 * sk.Matern(30) + sk.WhiteKernel(0.1), n_restarts_optimizer=5, random_state=0)
    best.fit(rows[["x", "y"]].to_numpy(), rows.z - 5)
    model = {
        "kernel": {"type": "matern", "length_scale": {}},
        "noise": {},
        "mean": {**known, "value": 5},
        "fit": {"method": "ml"},
    }
    add(
        peer,
        "maximum likelihood",
        model,
        {"/log_likelihood": best.log_marginal_likelihood_value_},
        "fit",
        tolerance=1e-5,
    )


def from_gstools():
    shared = {"dim": 2, "var": 2, "nugget": 0.1, "len_scale": 30}
    pairs = [
        (gstools.Gaussian(**shared), kernel("squared_exponential", 30 * np.sqrt(2 / np.pi))),
        (gstools.Exponential(**shared), kernel("exponential", 30)),
        (gstools.Spherical(**shared), kernel("spherical", 30)),
        (gstools.Matern(**shared, nu=1.2), kernel("matern", 30 * np.sqrt(2), nu=1.2)),
        (gstools.Rational(**shared, alpha=2), kernel("rational_quadratic", 30 / np.sqrt(2), alpha=2)),
        (
            gstools.Exponential(**shared, anis=0.4, angles=np.radians(25)),
            kernel("exponential", [30, 12], azimuth_deg=65),
        ),
    ]
    for theirs, ours in pairs:
        mean, variance = gstools.krige.Ordinary(theirs, [rows.x, rows.y], rows.z)(points.T)
        add(f"GSTools {gstools.__version__}", repr(theirs), {"kernel": ours}, {"/mean": mean, "/variance": variance})


def from_pykrige():
    rotation = {"anisotropy_scaling": 2.5, "anisotropy_angle": 25}
    for name, options, ours in [
        ("exponential", {}, kernel("exponential", 60 / 3)),
        ("gaussian", {}, kernel("squared_exponential", 60 * 4 / (7 * np.sqrt(2)))),
        ("spherical", {}, kernel("spherical", 60)),
        ("spherical", rotation, kernel("spherical", [60, 60 / 2.5], azimuth_deg=65)),
    ]:
        kriging = pykrige.OrdinaryKriging(rows.x, rows.y, rows.z, name, [2.1, 60, 0.1], **options)
        mean, variance = kriging.execute("points", *points.T)
        add(
            f"PyKrige {pykrige.__version__}",
            f"{name} {options}",
            {"kernel": ours},
            {"/mean": mean, "/variance": variance},
        )


def in_r(expression):
    setup = 'library(gstat); r <- read.csv("r.csv"); t <- read.csv("t.csv")'
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(f"{folder}/r.csv")
        targets.to_csv(f"{folder}/t.csv")
        script = f'{setup}; cat(jsonlite::toJSON({expression}, digits = NA, dataframe = "columns"))'
        return json.loads(subprocess.check_output(["Rscript", "-e", script], cwd=folder))


def from_gstat():
    peer = "gstat " + in_r('as.character(packageVersion("gstat"))')[0]
    spherical = {"kernel": kernel("spherical", 60)}

    def krige(title, model, variogram='"Sph", 60', formula="z ~ 1", more="", body=PREDICT, tolerance=1e-7):
        found = in_r(
            f"krige({formula}, ~x + y, r, t, model = vgm(2, {variogram}, nugget = 0.1), debug.level = 0{more})"
        )
        add(
            peer,
            title,
            model,
            {"/mean": found["var1.pred"], "/variance": found["var1.var"]},
            body=body,
            tolerance=tolerance,
        )

    for variogram, ours in [
        ('"Exp", 30', kernel("exponential", 30)),
        ('"Gau", 30', kernel("squared_exponential", 30 / np.sqrt(2))),
        ('"Sph", 60', kernel("spherical", 60)),
        ('"Mat", 20, kappa = 1.2', kernel("matern", 20 * np.sqrt(2.4), nu=1.2)),
        ('"Ste", 40, kappa = 1.2', kernel("matern", 40 / np.sqrt(2), nu=1.2)),
        ('"Exp", 30, anis = c(65, 0.4)', kernel("exponential", [30, 12], azimuth_deg=65)),
    ]:
        krige(variogram, {"kernel": ours}, variogram, tolerance=1e-6)
    krige("simple", {**spherical, "mean": {"type": "known", "value": 5}}, more=", beta = 5")
    krige(
        "universal",
        {**spherical, "mean": {"type": "polynomial", "degree": 2}},
        formula="z ~ x + y + I(x^2) + I(x * y) + I(y^2)",
    )
    drift = {**PREDICT, "at": {**PREDICT["at"], "covariates": {"w": targets.w.tolist()}}}
    krige("external drift", {**spherical, "mean": {"covariates": ["w"]}}, formula="z ~ w", body=drift)
    block = {**PREDICT, "include_noise": False, "block": {"size": [20, 20], "points_per_side": 2}}
    krige("block", spherical, more=", block = expand.grid(x = c(-5, 5), y = c(-5, 5))", body=block, tolerance=1e-6)
    left_out = in_r('krige.cv(z ~ x, ~x + y, r, model = vgm(2, "Sph", 60, 0.1), verbose = FALSE)')
    expect = {"/mean": left_out["var1.pred"], "/sd": np.sqrt(left_out["var1.var"])}
    add(peer, "leave one out", {**spherical, "mean": {"covariates": ["x"]}}, expect, "validate", {"method": "loo"})
    for formula, options, body in [
        ("z ~ 1", "", {}),
        ("z ~ 1", ", cressie = TRUE", {"estimator": "cressie"}),
        ("z ~ 1", ", alpha = 30, tol.hor = 25", {"azimuth_deg": 30, "tolerance_deg": 25}),
        ("log(z) ~ w", "", {"transform": {"type": "log"}, "mean": {"covariates": ["w"]}}),
    ]:
        found = in_r(f"as.data.frame(variogram({formula}, ~x + y, r, cutoff = 60, width = 10{options}))")
        expect = {"/lag": found["dist"], "/semivariance": found["gamma"], "/pairs": found["np"]}
        add(
            peer,
            formula + options,
            {},
            expect,
            "variogram",
            {"inputs": ["x", "y"], "target": "z", "max_lag": 60, "bins": 6, **body},
        )
    found = in_r(
        'as.data.frame(fit.variogram(variogram(z ~ 1, ~x + y, r, cutoff = 90, width = 10), vgm(1, "Sph", 50, 0.1))[2:3])'
    )
    body = {"inputs": ["x", "y"], "target": "z", "max_lag": 90, "bins": 9, "kernel": {"type": "spherical"}}
    expect = {
        "/kernel/variance": found["psill"][1],
        "/practical_range": found["range"][1],
        "/nugget": found["psill"][0],
    }
    add(peer, "fitted variogram", {}, expect, "variogram", body, 3e-3)


def projections():
    places = {
        3413: (-45, 70),
        3031: (100, -75),
        32633: (14, 50),
        3857: (10, 60),
        3035: (5, 45),
        2263: (-74, 40.7),
        27700: (-2, 53),
        28992: (5.7, 51),
        2056: (8, 47),
    }
    return [
        {
            "peer": f"pyproj {pyproj.__version__}",
            "crs": f"EPSG:{code}",
            "degrees": place,
            "projected": pyproj.Transformer.from_crs(4326, code, always_xy=True).transform(*place),
        }
        for code, place in places.items()
    ]


from_sklearn()
from_gstools()
from_pykrige()
from_gstat()


def lines(items):
    return "[\n" + ",\n".join(json.dumps(item) for item in items) + "\n]"


text = f'{{"columns": {json.dumps(rows.to_dict("list"))},\n"cases": {lines(cases)},\n"projections": {lines(projections())}}}\n'
Path(__file__).with_name("cases.json").write_text(text)
