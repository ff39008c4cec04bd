"""Writes the tables in src/geo/epsg from PROJ's copy of the EPSG dataset, and PROJ's answers for the tests.

pip install numpy pyproj && python tests/peers/epsg.py
"""

import contextlib
import math
import re
import warnings
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyproj
from pyproj import CRS, Transformer
from pyproj.database import get_database_metadata, query_crs_info
from pyproj.enums import PJType
from pyproj.transformer import TransformerGroup

ROOT = Path(__file__).parents[2]
SOURCE = (
    f"# Written by tests/peers/epsg.py with pyproj {pyproj.__version__} and PROJ {pyproj.proj_version_str}.\n"
    f"# Derived from the EPSG Dataset {get_database_metadata('EPSG.VERSION')}, which IOGP owns: https://epsg.org\n"
)
KINDS = [PJType.GEOGRAPHIC_2D_CRS, PJType.GEOGRAPHIC_3D_CRS, PJType.PROJECTED_CRS, PJType.COMPOUND_CRS]
# EPSG gives 999 m to a shift of unknown worth.
WORST_SHIFT_M = 50
WORLD = (-180, -90, 180, 90)
# In place of a shift that moves nothing.
SAME = "same"
ARC_SECOND = math.radians(1 / 3600)
# Of a Helmert shift that stands in for another kind.
WORST_FIT_M = 5
# The datum's table says these, or they are the defaults.
LEFT_OUT = re.compile(r"(type|no_defs|wktext|towgs84|nadgrids|geoid\w+|v?units|v?to_meter|pm)\b|(lat_0|x_0|y_0)=0$")
# PROJ cannot write these. EPSG replaced the first by 3994, and the second is within a few metres of this conformal cone.
STAND_INS = {
    3752: "merc lat_ts=-41 lon_0=100",
    22700: "lcc lat_1=34.65 lat_0=34.65 lon_0=37.35 k_0=0.9996256 x_0=300000 y_0=300000",
}
NEUTRAL_STEPS = {"pipeline", "noop", "axisswap", "unitconvert", "push", "pop", "cart", "longlat"}
TESTED = [
    *(5513, 2065, 5514, 2053, 22285, 3035, 31467),  # axes that point west or south, or come north first
    *(4807, 27572, 4805, 31281, 20790, 4813),  # prime meridians, and grads
    *(2263, 2222, 2314, 30200, 3167),  # feet, links and chains
    *(27700, 28992, 5174, 3844, 24047, 4230, 26714, 4267, 5169, 3396, 2100, 2000),  # shifts of each kind
    *(3857, 3413, 3031, 2056, 3375, 27200, 5880, 8441, 6933, 8857, 9311, 3832, 5070, 3993, 3139, 6247),  # methods
    *(32617, 32746, 7415, 4979),  # zones that many codes share, and systems with heights
]
# With no listed shift, and places that are those of WGS 84.
TESTED_UNSHIFTED = [4490, 4547, 3411, 3410]
FIGURE = re.compile(r"(datum|ellps|a|b|rf|f)=")


def short(number, digits=12):
    return f"{number + 0.0:.{digits}g}"


def fields(step):
    return dict((word.lstrip("+") + "=").split("=")[:2] for word in step.split())


def seven_parameters(pipeline):
    """As one shift by the position vector convention, since small shifts add up. None if it is no such shift."""
    total = [0.0] * 7
    for step in map(fields, pipeline.split("step")):
        if step["proj"] in ("helmert", "molobadekas"):
            x, y, z, rx, ry, rz, s, px, py, pz = (
                float(step.get(n, 0)) for n in ["x", "y", "z", "rx", "ry", "rz", "s", "px", "py", "pz"]
            )
            if step.get("convention") == "coordinate_frame":
                rx, ry, rz = -rx, -ry, -rz
            x -= s * 1e-6 * px + ARC_SECOND * (ry * pz - rz * py)
            y -= s * 1e-6 * py + ARC_SECOND * (rz * px - rx * pz)
            z -= s * 1e-6 * pz + ARC_SECOND * (rx * py - ry * px)
            sign = -1 if "inv" in step else 1
            total = [before + sign * part for before, part in zip(total, (x, y, z, rx, ry, rz, s), strict=True)]
        elif step["proj"] not in NEUTRAL_STEPS or step.get("pm", "none")[-1].isdigit():
            return None
    return total if any(total[3:]) else total[:3]


def box(area):
    return area.west, area.south, area.east + (360 if area.east < area.west else 0), area.north


def meridian(crs):
    return math.degrees(crs.prime_meridian.longitude * crs.prime_meridian.unit_conversion_factor)


def lattice(area, shares=(0.02, 0.5, 0.98)):
    west, south, east, north = area
    lon, lat = np.meshgrid(west + (east - west) * np.array(shares), south + (north - south) * np.array(shares))
    return (lon.ravel() + 180) % 360 - 180, lat.ravel()


def geocentric(ellipsoid, lon, lat):
    cartesian = Transformer.from_pipeline(f"+proj=cart +a={ellipsoid.semi_major_metre} +b={ellipsoid.semi_minor_metre}")
    return np.column_stack(cartesian.transform(lon, lat, 0 * lon))


def fitted_parameters(geographic, way, area):
    """For offsets in longitude and latitude: the nearest Helmert shift by least squares, if it is near."""
    lon, lat = lattice(area)
    unit = math.degrees(geographic.axis_info[0].unit_conversion_factor)
    before = geocentric(geographic.ellipsoid, lon, lat)
    after = geocentric(CRS(4326).ellipsoid, *way.transform((lon - meridian(geographic)) / unit, lat / unit))
    design = np.vstack([np.c_[np.eye(3), ARC_SECOND * np.cross(np.eye(3), p).T, 1e-6 * p] for p in before])
    moves = (after - before).ravel()
    if not np.isfinite(moves).all():
        return None
    parameters = np.linalg.lstsq(design, moves, rcond=1e-4)[0].round(4)
    return list(parameters) if np.abs(design @ parameters - moves).max() < WORST_FIT_M else None


def is_wgs84_shaped(ellipsoid):
    return abs(ellipsoid.semi_major_metre - 6378137) < 0.01 and abs(ellipsoid.semi_minor_metre - 6356752.314) < 0.01


def shares_places_with_wgs84(geographic):
    """Satellite frames such as CGCS2000 do, to a few metres, and so does satellite data that is mapped on another
    figure. The intermediate frames of engineering grids are distorted on purpose."""
    figure = geographic.ellipsoid
    is_a_convention = figure.semi_major_metre == figure.semi_minor_metre or figure.name == "Hughes 1980"
    return is_a_convention or (is_wgs84_shaped(figure) and not re.search("-IRF|Intermediate", geographic.name))


def ways_to_wgs84(geographic):
    yield from TransformerGroup(geographic, 4326, always_xy=True).transformers
    # Only this goes by way of a third datum, where every direct shift needs a grid.
    yield Transformer.from_crs(geographic, 4326, always_xy=True)


def shifts(geographic):
    """Those that need no grid, in PROJ's order of preference: on land, accurate, and local."""
    found = []
    for way in ways_to_wgs84(geographic):
        if not (0 <= way.accuracy <= WORST_SHIFT_M and way.area_of_use):
            continue
        west, south, east, north = area = box(way.area_of_use)
        if parameters := seven_parameters(way.definition) or fitted_parameters(geographic, way, area):
            size = (east - west) * (math.sin(math.radians(north)) - math.sin(math.radians(south)))
            # The box of a shift for the sea also covers the coast.
            rank = max(way.accuracy, 10.5) if "- offshore" in way.area_of_use.name else way.accuracy
            is_null = not any(parameters) and is_wgs84_shaped(geographic.ellipsoid)
            text = SAME if is_null else ",".join(short(parameter, 9) for parameter in parameters)
            found.append(((rank, way.accuracy, size), area, text))
    if not found and shares_places_with_wgs84(geographic):
        found.append((0, WORLD, SAME))
    kept = []
    for _, area, parameters in sorted(found, key=lambda shift: shift[0]):
        if not any(o[0] <= area[0] and o[1] <= area[1] and o[2] >= area[2] and o[3] >= area[3] for o, _ in kept):
            kept.append((area, parameters))
    if len({parameters for _, parameters in kept}) == 1:
        kept = [(WORLD, kept[0][1])]
    return [" ".join([*map(short, area), parameters]) for area, parameters in kept]


def datum_name(crs):
    return crs.datum.name.removesuffix(" ensemble")


def datum_line(code):
    crs = CRS(code)
    figure = [crs.ellipsoid.semi_major_metre, crs.ellipsoid.semi_minor_metre, meridian(crs)]
    return "\t".join([str(code), " ".join(short(number, 13) for number in figure), *shifts(crs)])


def projection(crs):
    """In PROJ's notation, on the datum's ellipsoid unless it names a sphere. `?` if there is none."""
    if crs.is_geographic:
        return "longlat"
    try:
        words = [word.lstrip("+") for word in crs.to_proj4().split()]
    except pyproj.exceptions.CRSError:
        return "?"
    given = fields(" ".join(words))
    if "R_A" in given:
        e = math.sqrt(1 - (crs.ellipsoid.semi_minor_metre / crs.ellipsoid.semi_major_metre) ** 2)
        authalic = crs.ellipsoid.semi_major_metre * math.sqrt((1 + (1 - e * e) * math.atanh(e) / e) / 2)
        words[words.index("R_A")] = f"R={short(authalic)}"
    elif "a" in given and given["a"] == given.get("b"):
        words.append(f"R={given['a']}")
    text = " ".join(word for word in words if not LEFT_OUT.match(word) and not FIGURE.match(word))
    return re.sub(r"\d+\.\d{8,}", lambda number: short(float(number[0])), text.removeprefix("proj="))


def systems():
    """Each code that has two map axes, with those axes as a system of their own."""
    infos = query_crs_info("EPSG", KINDS, allow_deprecated=True)
    for code in sorted({int(info.code) for info in infos if int(info.code) < 2**16}):
        crs = CRS(code)
        crs = crs.sub_crs_list[0] if crs.is_compound else crs
        if crs.is_geographic or crs.is_projected:
            yield code, crs, box(crs.area_of_use)


def write_tables(known):
    datums, maps = {}, defaultdict(list)
    geographic = [(code, crs) for code, crs, _ in known if crs.is_geographic]
    for code, crs in sorted(geographic, key=lambda item: (item[1].is_deprecated, len(item[1].axis_info))):
        datums.setdefault(datum_name(crs), code)
    for code, crs, area in known:
        unit = crs.axis_info[0]
        size = math.degrees(unit.unit_conversion_factor) if crs.is_geographic else unit.unit_conversion_factor
        name = "degree" if unit.unit_name.startswith("degree") else unit.unit_name
        method = STAND_INS.get(code) or projection(crs)
        maps[method, f"{short(size, 15)} {name}"].append((f"{code}:{datums[datum_name(crs)]}", area))
    lines = []
    for (method, unit), members in maps.items():
        # One box says where a shared projection is sound. A box of the whole world, beside others, is a slip.
        areas = sorted((area for _, area in members), key=lambda a: (a[2] - a[0] < 360, (a[2] - a[0]) * (a[3] - a[1])))
        west, south, east, north = areas[-1]
        area = f"{math.floor(west)} {math.floor(south)} {math.ceil(east)} {math.ceil(north)}"
        lines.append("\t".join([method, unit, area, " ".join(name for name, _ in members)]))
    header = "# projection; unit, in metres or degrees; west, south, east and north of its use; each code:datum\n"
    (ROOT / "src/geo/epsg/systems.tsv").write_text(SOURCE + header + "\n".join(lines) + "\n")
    header = "# datum; semi-axes and prime meridian; each shift to WGS 84, after the box in which it holds\n"
    lines = map(datum_line, sorted(datums.values()))
    (ROOT / "src/geo/epsg/datums.tsv").write_text(SOURCE + header + "\n".join(lines) + "\n")


def folded(name):
    return re.sub("[^a-zA-Z0-9]", "", name).lower()


def definition(wkt):
    """The key that src/geo/wkt.rs builds."""
    parts = [folded(name) for name in re.findall(r'(?:DATUM|PROJECTION|PRIMEM)\["([^"]*)"', wkt)]
    parameters = re.findall(r'PARAMETER\["([^"]*)",([^]]*)', wkt)
    parts += [f"{folded(name)}={math.floor(float(value) * 1e4 + 0.5)}" for name, value in parameters]
    unit = float(re.findall(r'UNIT\["[^"]*",([^]]*)', wkt)[-1])
    return " ".join([*sorted(parts), str(math.floor(unit * 1e8 + 0.5))])


def write_keys(known):
    """A key goes to the first code that has it, with the current and flat systems first."""
    taken, keys = set(), defaultdict(list)
    flat = [(code, crs) for code, crs, _ in known if len(CRS(code).axis_info) == 2]
    for code, crs in sorted(flat, key=lambda item: item[1].is_deprecated):
        own = [folded(crs.name)]
        with contextlib.suppress(pyproj.exceptions.CRSError):
            wkt = crs.to_wkt("WKT1_ESRI")
            name, defined = folded(wkt.split('"')[1]), definition(wkt)
            own += [name, f"{name} {defined}" if defined in taken else defined]
        keys[code] += [f"{zlib.crc32(key.encode()):08x}" for key in dict.fromkeys(own) if key not in taken]
        taken.update(own)
    header = "# code; the CRC-32 of each name and definition that stands for it\n"
    lines = (f"{code}\t{' '.join(own)}\n" for code, own in sorted(keys.items()) if own)
    (ROOT / "src/geo/epsg/keys.tsv").write_text(SOURCE + header + "".join(lines))


def write_answers():
    lines = []
    for code in TESTED + TESTED_UNSHIFTED:
        way = Transformer.from_crs(4326, code, always_xy=True)
        # The two differ where PROJ knows no shift, and so has no answer to trust.
        strict = Transformer.from_crs(4326, code, always_xy=True, allow_ballpark=code in TESTED_UNSHIFTED)
        diagonal = (axis[::4] for axis in lattice(box(CRS(code).area_of_use), (0.2, 0.5, 0.8)))
        rows = [(code, lon, lat, *way.transform(lon, lat)) for lon, lat in zip(*diagonal, strict=True)]
        lines += [",".join(map(short, row)) for row in rows if row[3:] == strict.transform(*row[1:3])]
    (ROOT / "tests/peers/epsg.csv").write_text(SOURCE + "# code, longitude, latitude, x, y\n" + "\n".join(lines) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    known = list(systems())
    write_tables(known)
    write_keys(known)
    write_answers()
