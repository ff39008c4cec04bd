// A first guess at what each column is for, from its name and its values.

import { distinct } from "./table.js";

/** @import { Column, Table } from "./table.js" */

const LONGITUDE = /^(lon|lng|long|(geo|decimal)?(longitud|l(ä|ae?|æ)ng)\p{L}*|lengte\p{L}*|долгота|经度|経度)$/u;
const LATITUDE = /^(lat|(geo|decimal)?(latitud|breit|breedte|bredd)\p{L}*|широта|纬度|緯度)$/u;
const EASTING = /^((utm|coord|pos)?x(coord\p{L}*|pos|loc|utm)?|east|easting|utme|rechtswert|ost|ostwert|este)$/u;
const NORTHING = /^((utm|coord|pos)?y(coord\p{L}*|pos|loc|utm)?|north|northing|utmn|hochwert|nord|nordwert|norte)$/u;
const HEIGHT = /^(z|depth|tiefe|elev|elevation|alt|altitude)$/;
const TIME = /^(t|time|date|day|week|month|year|yr|jahr|monat|tag|zeit|datum|année|annee|año|ano|anno|jaar|år)$/;
const LABEL = /^(id|fid|gid|objectid|nr|nummer|index|idx|row|rownames|unnamed|code|station|site|well|hole|sample)$/;
const ERROR = /^(sd|se|err|error|sigma|stdev|uncertainty)$/;
const LENGTH_UNIT = /^(mm|cm|m|km|ft|inch)$/;
const MOST_CATEGORIES = 12;

/** @type {(column: Column, pattern: RegExp) => boolean} `decimalLatitude` and `UTM_Y` have two words each. */
const hasWord = ({ name }, pattern) =>
  name.split(/\P{L}+|(?<=\p{Ll})(?=\p{Lu})/u).some((word) => pattern.test(word.toLowerCase()));

/** @type {(x: Column, y: Column) => boolean} */
export const couldBeDegrees = (x, y) =>
  x.range.every((end) => Math.abs(end) <= 360) && y.range.every((end) => Math.abs(end) <= 90);

/**
 * The pairs of columns that are named as a map's two sides, in degrees or not.
 * @param {Column[]} columns
 */
export function coordinatePairs(columns) {
  /** @param {RegExp[]} patterns */
  const pair = (...patterns) => {
    const found = patterns.map((pattern) => columns.find((own) => !own.words && !own.isTime && hasWord(own, pattern)));
    return found[0] && found[1] && found[0] !== found[1] ? [found[0], found[1]] : undefined;
  };
  const angles = pair(LONGITUDE, LATITUDE);
  const areAngles = angles && couldBeDegrees(angles[0], angles[1]) && !angles.some((own) => hasWord(own, LENGTH_UNIT));
  return { degrees: areAngles ? angles : undefined, metres: pair(EASTING, NORTHING) };
}

/** @param {Column} column */
const isClock = (column) => Boolean(column.isTime) || (!column.words && hasWord(column, TIME));

/** @type {(column: Column, table: Table) => boolean} It numbers or names the rows, and measures nothing. */
function isLabel(column, { stride, dataset }) {
  const { name, values } = column;
  if (isClock(column)) return false;
  const counts =
    values.length > 3 && values[0] <= 1 && values.every((value, row) => value === values[0] + row * stride);
  const isWhole = values.every((value) => !(value % 1));
  return counts || name === dataset.features?.id || /^(no\.?|#)$/i.test(name) || (isWhole && hasWord(column, LABEL));
}

/** @param {Column[]} columns Whether most rows share their values with another. */
function repeat(columns) {
  const places = Array.from(columns[0].values, (_, row) => columns.map(({ values }) => values[row]).join());
  return new Set(places).size < 0.6 * places.length;
}

/** @param {Column} column */
export const canBeTarget = ({ words, values }) => (words ? words.length === 2 : values.some(Number.isFinite));

/** @param {Table} table Gives a likely target, and the inputs for any target. */
export function guessRoles(table) {
  const { dataset } = table;
  const columns = table.columns.filter((column) => distinct(column).length > 1);
  const { degrees, metres } = coordinatePairs(columns);
  const stated = dataset.features?.coordinates?.map((name) => table.column(name));
  const isProjected = dataset.crs && metres && !couldBeDegrees(metres[0], metres[1]);
  const pair = stated ?? (isProjected ? metres : (degrees ?? metres)) ?? [];
  const others = columns.filter((own) => ![stated, degrees, metres].flat().includes(own) && !isLabel(own, table));
  const measured = others.filter((own) => canBeTarget(own) && !isClock(own));
  const plain = measured.filter((own) => !hasWord(own, ERROR) && !hasWord(own, HEIGHT));
  const clocks = others.some(({ isTime }) => isTime)
    ? others.filter(({ isTime }) => isTime).slice(0, 1)
    : others.filter(isClock);
  const isSeries = clocks.length > 0 && !repeat(clocks);
  // A survey or a log leads with what it measures, and a table of predictors ends with it.
  const numbersFirst = [...plain.filter(({ words }) => !words), ...plain];
  const likely = pair.length || isSeries ? numbersFirst[0] : plain.at(-1);
  const target = likely ?? measured[0] ?? table.columns.findLast(canBeTarget);

  /** @param {Column | undefined} chosen */
  function inputsFor(chosen) {
    /** @param {Column[]} some */
    const without = (some) => some.filter((own) => own !== chosen);
    if (without(pair).length === 2) {
      const third = without([...clocks, ...others.filter((own) => hasWord(own, HEIGHT))]).slice(0, 1);
      return repeat(pair) ? [...pair, ...third] : pair;
    }
    if (isSeries && without(clocks).length) return without(clocks);
    const useful = others.filter((own) => (own.words?.length ?? 0) <= MOST_CATEGORIES && !hasWord(own, ERROR));
    const inputs = without([...pair, ...useful]);
    return inputs.length ? inputs.slice(0, 100) : without(columns).slice(0, 1);
  }
  return { target, inputsFor, pair };
}
