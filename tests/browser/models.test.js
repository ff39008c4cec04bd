// Curves, effects, and what a model's page says of it.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  PHONE,
  api,
  card,
  download,
  idle,
  nextView,
  picture,
  pinch,
  press,
  settled,
  upload,
  visit,
} from "./harness.js";
import { SITES, csv, field, fitted, jitter, survey } from "./samples.js";

const monthly = csv("monthly", "year,level", 240, (_, row) => [
  1950 + row / 12,
  315 + row / 20 + 3 * Math.sin((Math.PI * row) / 6) + jitter(row),
]);
const seasonal = { type: "sum", terms: [{ type: "periodic", period: 1 }, { type: "matern" }] };
const series = await fitted(monthly, { inputs: ["year"], target: "level", kernel: seasonal });

test("a series reads to a fraction of a year, and zooms and pans", () =>
  visit(series, async (page) => {
    await idle(page);
    const curve = picture(page, "level against year");
    await curve.hover();
    assert.match(
      await card(page, "Forecast").locator(".readout").textContent(),
      /^year 19[56]\d\.\d+: 3\d\d\.\d+, and 95% between/,
    );
    await page.mouse.wheel(0, -300);
    const zoomed = await nextView(page);
    assert.ok(zoomed[1] - zoomed[0] < 12);
    await page.mouse.down();
    await page.mouse.move(200, 400, { steps: 4 });
    await page.mouse.up();
    const panned = await nextView(page, zoomed);
    assert.ok(panned[0] > zoomed[0] + 1);
    await curve.press("-");
    const widened = await nextView(page, panned);
    assert.ok(Math.abs((widened[1] - widened[0]) / (panned[1] - panned[0]) - 2) < 1e-6);
  }));

test("on a phone, a tap reads a series and a pinch zooms it", () =>
  visit(
    series,
    async (page) => {
      await idle(page);
      await picture(page, "level against year").tap();
      await card(page, "Forecast")
        .getByText(/^year 19[56]\d/)
        .waitFor();
      await pinch(page, picture(page, "level against year"));
      const [from, to] = await nextView(page);
      assert.ok(to - from < 8);
    },
    { device: PHONE },
  ));

test("a forecast has its season, is checked on the future, and downloads at the rows' pace", () =>
  visit("/#/models/season", async (page) => {
    await page.getByRole("img", { name: "Through the year" }).waitFor();
    await page.getByText("forecast from what came before").waitFor();
    await page.getByLabel("Up to").fill("2027-01-01");
    await page.getByLabel("Possible truths").check();
    const days = (await download(page, "CSV")).text.match(/^\d{4}-\d\d-\d\d/gm);
    assert.deepEqual([days[0], days[1], days.at(-1)], ["2018-01-01", "2018-01-11", "2026-12-25"]);
    await settled(page, "forecast");
  }));

test("a table of many inputs shows the effect of each, the strongest first", () =>
  visit("/", async (page) => {
    const cells = ([a, b, c, d], row) => [
      a,
      b,
      c,
      d,
      ["red", "green", "blue"][row % 3],
      8 * c + Math.sin(4 * a) + (row % 3) * 2 + jitter(row),
    ];
    await upload(page, csv("trial.csv", "heat,stirring,acid,age,dye,output", 90, cells));
    await press(page, "Fit");
    const charts = card(page, "The effect of each").getByRole("img");
    await charts.first().waitFor();
    const titles = await charts.evaluateAll((all) =>
      all.map(({ ariaLabel }) => ariaLabel.replace("output against ", "")),
    );
    assert.deepEqual([titles.length, ...titles.slice(0, 3)], [5, "acid", "dye", "heat"]);
    await page.getByLabel("In order to").selectOption("maximum");
    await press(page, "Suggest");
    assert.match(
      await card(page, "Where to measure next").locator("tbody tr").first().textContent(),
      /acid 0\.9.*dye blue/,
    );
    await settled(page, "effects");
  }));

test("the calibration of a log model agrees with its coverage", async () => {
  const table = csv("logs", "x,y,z", 200, ([u, v], row) => [
    u,
    v,
    Math.exp(field(u, v) + 12 * jitter(row) * ((row * 0.618) % 1)),
  ]);
  const path = await fitted(table, {
    inputs: ["x", "y"],
    target: "z",
    kernel: { type: "matern" },
    transform: { type: "log" },
  });
  const { scores } = await api("/v1/models/logs/validate", { method: "loo" });
  await visit(`${path}?validation=loo`, async (page) => {
    const held = `${Number((100 * scores.coverage_95).toFixed(1))}%`;
    await card(page, "Calibration").getByText(`The 95% intervals hold ${held}`).waitFor();
    await card(page, "How far to trust it").getByText(`held ${held} of 200 rows`).waitFor();
  });
});

test("all rivals are compared, one that cannot be scored is marked, and a version can be made current", async () => {
  const { id: dataset } = await api("/v1/datasets", survey("").buffer);
  const spec = (length_scale) => ({
    dataset,
    inputs: ["x", "y"],
    target: "z",
    kernel: { type: "matern", variance: 1, length_scale },
    noise: { variance: 0.01 },
  });
  await api("/v1/models", { ...spec(10), name: "one row", where: { x: 100 * (Math.SQRT2 % 1) } });
  const models = [];
  for (let length = 1; length <= 52; length++)
    models.push(await api("/v1/models", { ...spec(length), name: length > 50 ? "rival" : `rival ${length}` }));
  await visit(
    `/#/models/${models[50].id}`,
    async (page) => {
      await page.getByText("The best comes first").waitFor();
      const rows = await card(page, "Compared with other models").locator("tbody tr").allTextContents();
      assert.equal(rows.length, 53);
      assert.match(rows[52], /^one row.*Not scored\. Cross-validation needs at least two rows/);
      assert.match(rows[51], /^rival 1M/);
      await press(card(page, "Versions"), "Make current");
      await card(page, "Versions")
        .locator("tr", { hasText: /shown.*Current/ })
        .waitFor();
      assert.equal((await api("/v1/models/rival")).id, models[50].id);
      await settled(page, "comparison");
    },
    { expected: [422] },
  );
});

test("every kind of model has a picture and a verdict", async () => {
  const kinds = {
    words: [{ target: "found" }, /Brier score is 0\.2/],
    trials: [{ inputs: ["x"], target: "sprouted", likelihood: { type: "binomial", trials_column: "sown" } }, /Brier/],
    counts: [{ target: "birds", likelihood: { type: "poisson", exposure_column: "hours" } }, /Mean rate of birds/],
    outliers: [{ target: "depth", likelihood: { type: "student_t" } }, /worth a look: 17, 117, 217\./],
    limits: [{ target: "arsenic", transform: { type: "log" } }, /count at their limits/],
    floor: [{ target: "rain", floor: 0, transform: { type: "box_cox", lambda: 0.5 } }, /Of the rows alone/],
    slices: [{ inputs: ["x", "y", "soil", "hours"], categorical: ["hours"], target: "ph" }, /claypeatsand/],
    categories: [{ inputs: ["soil"], target: "wind" }, /The effect of each/],
    unlike: [{ inputs: ["zinc", "ph"], target: "wind", where: { soil: "Clay" } }, /zinc across, ph up/],
    unscored: [
      { target: "ph", categorical: ["birds"], mean: { covariates: ["soil", "birds"] } },
      /rows are not scored/,
    ],
  };
  for (const [name, [spec, expected]] of Object.entries(kinds)) {
    const path = await fitted(SITES, {
      name,
      inputs: ["x", "y"],
      kernel: { type: "matern", length_scale: 30 },
      ...spec,
    });
    await visit(`${path}?validation=loo`, async (page) => {
      await page.getByText("The 95% intervals held").waitFor();
      await settled(page, name);
      assert.match(await page.locator("main").textContent(), expected);
      assert.deepEqual(await page.getByRole("alert").allTextContents(), []);
      assert.ok(await page.locator(".split canvas").count());
    });
  }
});
