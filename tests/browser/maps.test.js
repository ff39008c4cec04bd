// The map of a model.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  KEY,
  PHONE,
  api,
  card,
  download,
  folder,
  idle,
  nextView,
  picture,
  pinch,
  press,
  settled,
  visit,
} from "./harness.js";
import { SITES, csv, field, file, fitted, jitter, survey } from "./samples.js";

const KERNEL = { kernel: { type: "matern" } };
const plain = await fitted(survey("plain"), { inputs: ["x", "y"], target: "z", ...KERNEL });
const readout = (page) => card(page, "Map").locator(".readout").textContent();
const ends = (page) => page.locator(".legend .hint").textContent();

/** The readout at shares of the map's width and height. */
async function pointAt(page, across, down) {
  const map = page.locator(".map");
  const { width, height } = await map.boundingBox();
  await map.hover({ position: { x: across * width, y: down * height } });
  return readout(page);
}

test("the wheel zooms to finer cells, a drag pans, and the link keeps the view", () =>
  visit(plain, async (page) => {
    const cells = [];
    page.on(
      "request",
      (request) => request.url().endsWith("/predict") && cells.push(request.postDataJSON().at.grid.cell[0]),
    );
    await idle(page);
    const atHome = Math.min(...cells);
    await picture(page, "Mean z").hover();
    await page.mouse.wheel(0, -300);
    const zoomed = await nextView(page);
    assert.ok(Math.min(...cells) < 0.7 * atHome);
    await page.mouse.down();
    await page.mouse.move(200, 400, { steps: 4 });
    await page.waitForTimeout(100);
    await page.mouse.up();
    const panned = await nextView(page, zoomed);
    assert.ok(panned[0] > zoomed[0]);
    const before = await pointAt(page, 0.5, 0.5);
    await page.reload();
    await idle(page);
    const [[x, y], [east, north]] = [before, await pointAt(page, 0.5, 0.5)].map((text) => text.match(/[\d.]+/g));
    assert.ok(Math.hypot(x - east, y - north) < 0.5);
    await press(page, "Show all");
    await page.waitForURL((address) => !address.hash.includes("view"));
  }));

test("on a phone, a tap gives the service's value and a pinch zooms", () =>
  visit(
    plain,
    async (page) => {
      await idle(page);
      await picture(page, "Mean z").tap();
      const [x, y, value] = (await page.locator(".picked:has(strong)").textContent()).match(/-?[\d.]+/g).map(Number);
      const { mean } = await api("/v1/models/plain/predict", { at: { points: [[x, y]] } });
      assert.ok(Math.abs(mean[0] - value) < 0.02);
      await pinch(page, picture(page, "Mean z"));
      const [west, , east] = await nextView(page);
      assert.ok(east - west < 60);
    },
    { device: PHONE },
  ));

test("surveys across the date line, of the world, round a pole and along a valley keep their shape", async () => {
  const wrapped = (lon) => (lon > 180 ? lon - 360 : lon);
  const surveys = {
    dateline: [
      "lon,lat,z",
      ([u, v]) => [wrapped(170 + 20 * u), -45 + 10 * v],
      /^lon -?(179|180)[\d.]*, lat -(39|40)/,
      1 / Math.cos((40 * Math.PI) / 180),
    ],
    world: ["lon,lat,z", ([u, v]) => [360 * u, 178 * v - 89], /^lon (0|1|359|360)[\d.]*, lat -?[01]/, 1],
    pole: ["lon,lat,z", ([u, v]) => [360 * u - 180, -90 + 20 * Math.sqrt(v)], /lat -(88|89|90)/, 1],
    valley: ["x,y,z", ([u, v]) => [9000 * u, 300 * v], /^x 4[45]\d\d, y 1[2-7]\d/, 1],
  };
  for (const [name, [header, place, middle, cellShape]] of Object.entries(surveys)) {
    const table = csv(name, header, 200, ([u, v], row) => [
      ...place([u, v]),
      Math.sin(2 * Math.PI * u) * v + Math.cos(5 * v) + jitter(row),
    ]);
    await visit(
      await fitted(table, { inputs: header.split(",").slice(0, 2), target: "z", ...KERNEL }),
      async (page) => {
        const grids = [];
        page.on(
          "request",
          (request) => request.url().endsWith("/predict") && grids.push(request.postDataJSON().at.grid),
        );
        await idle(page);
        assert.match(await pointAt(page, 0.5, 0.5), middle);
        assert.doesNotMatch(await readout(page), /not mapped/);
        // Cells are square on screen, and so they must be on the ground.
        const [width, height] = grids.at(-1).cell;
        assert.ok(Math.abs(width / height / cellShape - 1) < 0.05, `${name}: ${width / height}`);
        assert.match((await download(page, "GeoTIFF")).text, /^II/);
        await settled(page, name);
      },
    );
  }
});

test("a mask applies whatever else its file holds, can be chosen again, and travels in the link and in curl", () =>
  visit(
    plain,
    async (page) => {
      const ring = Array.from({ length: 200001 }, (_, step) =>
        [Math.cos, Math.sin].map((part) => 60 + 35 * part(((step % 200000) * Math.PI) / 100000)).concat(12),
      );
      const geometries = [
        { type: "Point", coordinates: [5, 5] },
        { type: "Polygon", coordinates: [ring] },
      ];
      const features = geometries.map((geometry) => ({ type: "Feature", properties: {}, geometry }));
      const isMasked = async () => {
        await idle(page);
        assert.doesNotMatch(await pointAt(page, 0.55, 0.45), /not mapped/);
        return /not mapped/.test(await pointAt(page, 0.3, 0.85));
      };
      await page.getByText("Mask, colours and cells").click();
      await page.getByLabel("Add polygons").setInputFiles(survey("points.csv"));
      await page.getByText("This file holds no polygons.").waitFor();
      for (let turn = 0; turn < 2; turn++) {
        await page.getByLabel("Mask").selectOption("");
        assert.equal(await isMasked(), false);
        await page
          .getByLabel("Add polygons")
          .setInputFiles(file("lake.geojson", JSON.stringify({ type: "FeatureCollection", features })));
        await page.waitForURL(/mask=/);
        assert.equal(await isMasked(), true);
      }
      await page.reload();
      assert.equal(await isMasked(), true);
      await card(page, "Map").getByRole("button", { name: "Copy as curl" }).click();
      const input = await card(page, "Map").locator("pre").textContent();
      const reply = execFileSync("sh", {
        input,
        cwd: folder,
        env: { ...process.env, KRIGED_API_KEY: KEY, no_proxy: "*" },
        maxBuffer: 1e8,
        stdio: "pipe",
      });
      assert.deepEqual([...new Set(JSON.parse(reply).mean.map((value) => value === null))].sort(), [false, true]);
      await settled(page, "mask");
    },
    { expected: [422] },
  ));

test("curl runs with a body too long for an argument", async () =>
  visit(
    await fitted(SITES, {
      name: "it's long",
      inputs: ["x", "y"],
      target: "ph",
      mean: { covariates: ["soil"] },
      ...KERNEL,
    }),
    async (page) => {
      const { name, text } = await download(page, "CSV");
      await page.locator(".downloads").getByRole("button", { name: "Copy as curl" }).click();
      const input = await page.locator(".downloads pre").textContent();
      assert.ok(input.length > 1 << 17);
      execFileSync("sh", {
        input,
        cwd: folder,
        env: { ...process.env, KRIGED_API_KEY: KEY, no_proxy: "*" },
        stdio: "pipe",
      });
      assert.ok(readFileSync(`${folder}/${name}`, "utf8") === text);
    },
  ));

test("a bad value, a cancel or a lost network marks the old picture, and work resumes", () =>
  visit(
    `${plain}?layer=exceedance&threshold=0.5`,
    async (page) => {
      const [stale, fresh] = [page.locator(".figure.stale"), page.locator(".figure:not(.stale)")];
      const enter = async (value) => {
        await page.getByLabel("Threshold", { exact: true }).fill(value);
        await page.keyboard.press("Enter");
      };
      await picture(page, "Chance that z exceeds 0.5").waitFor();
      await enter("");
      await page.getByText("Enter a number.").waitFor();
      await stale.waitFor();
      await page.route("**/predict", () => {});
      await enter("1");
      await press(card(page, "Map"), "Cancel");
      await page.getByText("Cancelled.").waitFor();
      await stale.waitFor();
      await page.unrouteAll({ behavior: "ignoreErrors" });
      await press(page, "Try again");
      await fresh.getByText("Chance that z exceeds 1").waitFor();
      await page.context().setOffline(true);
      await enter("-1");
      await page.getByText("The server cannot be reached").waitFor();
      await stale.waitFor();
      await page.context().setOffline(false);
      await fresh.getByText("Chance that z exceeds -1").waitFor();
      assert.equal(await page.locator("#offline").textContent(), "");
    },
    { expected: ["ERR_INTERNET_DISCONNECTED"] },
  ));

test("the mean and the sd download on one grid, under names of their own", () =>
  visit(plain, async (page) => {
    const mean = await download(page, "CSV");
    await page.getByLabel("Show", { exact: false }).first().selectOption("sd");
    await press(page, "Zoom in");
    const sd = await download(page, "CSV");
    assert.deepEqual([mean.name, sd.name], ["plain_mean.csv", "plain_sd.csv"]);
    assert.ok(mean.text.replace(/,[^,\n]*$/gm, "") === sd.text.replace(/,[^,\n]*$/gm, ""));
    const { features } = JSON.parse((await download(page, "Contour lines")).text);
    assert.ok(features.length > 2 && features.every(({ properties }) => properties.level > 0));
  }));

test("a stack of days steps through real days on one colour scale", async () => {
  const days = ["2024-02-27", "2024-02-28", "2024-02-29", "2024-03-04", "2024-03-05"];
  const cells = (_, row) => {
    const [u, v] = [0.618034, 0.754878].map((step) => (Math.floor(row / 5) * step) % 1);
    return [100 * u, 100 * v, days[row % 5], field(u, v) + 2 * (row % 5) + jitter(row)];
  };
  await visit(
    await fitted(csv("days", "x,y,day,z", 200, cells), { inputs: ["x", "y", "day"], target: "z", ...KERNEL }),
    async (page) => {
      await page.getByRole("slider").press("Home");
      const [seen, scales, values] = [[], new Set(), []];
      while (seen.length < days.length) {
        await idle(page);
        seen.push(await page.locator("output").textContent());
        scales.add(await ends(page));
        values.push(Number((await pointAt(page, 0.5, 0.5)).split(": ")[1]));
        await press(page, "Next day");
      }
      assert.deepEqual([seen, scales.size], [days, 1]);
      assert.ok(Math.abs(values[4] - values[0] - 8) < 0.5);
      assert.match(page.url(), /at.day=2024-03-05/);
      await settled(page, "days");
    },
  );
});

test("signed values, skewed ones and small chances each get a scale that suits them, and it can be set", async () => {
  const table = csv("scales", "x,y,skewed,trials,rare", 200, ([u, v], row) => [
    u,
    v,
    Math.exp(2 * field(u, v) + jitter(row)),
    1000,
    Math.round(12 + 5 * field(u, v)),
  ]);
  await visit(
    await fitted(table, {
      inputs: ["x", "y"],
      target: "rare",
      likelihood: { type: "binomial", trials_column: "trials" },
      ...KERNEL,
    }),
    async (page) => {
      assert.match(await ends(page), /^ 0\.00\d+ to 0\.0[12]\d*$/);
    },
  );
  await visit(
    await fitted(table, { inputs: ["x", "y"], target: "skewed", transform: { type: "log" }, ...KERNEL }),
    async (page) => {
      assert.match(await ends(page), /by logarithms/);
      await page.getByLabel("Contours").check();
      await settled(page, "skewed");
    },
  );
  await visit(plain, async (page) => {
    assert.match(await ends(page), /white at zero/);
    await page.getByText("Mask, colours and cells").click();
    await page.getByLabel("Colour scale").selectOption("linear");
    for (const [label, value] of [
      ["From", "-5"],
      ["To", "7"],
    ])
      await page.getByLabel(label, { exact: true }).fill(value);
    await page.keyboard.press("Enter");
    await page.getByText("-5 to 7").waitFor();
    await page.reload();
    assert.equal(await ends(page), " -5 to 7");
  });
});

test("the demo's map shows each layer, and where to measure next", () =>
  visit("/#/models/glacier?contours=true", async (page) => {
    await page.getByText("Mask, colours and cells").click();
    await page
      .getByLabel("Add polygons")
      .setInputFiles(new URL("../../examples/basin.geojson", import.meta.url).pathname);
    await page.waitForURL(/mask=/);
    await page.getByText("Mask, colours and cells").click();
    await settled(page, "glacier");
    for (const [layer, title] of [
      ["draws", "Simulation 1 of slope"],
      ["sd", "Standard deviation of slope"],
    ]) {
      await page.getByLabel("Show").first().selectOption(layer);
      await picture(page, title).waitFor();
      assert.match(await pointAt(page, 0.5, 0.5), /: [\d.]+$/);
    }
    await page.getByLabel("How many").fill("3");
    await press(page, "Suggest");
    await page.getByText("Each allows for those before it").waitFor();
    assert.deepEqual(await page.locator(".marker.suggested").allTextContents(), ["1", "2", "3"]);
    await settled(page, "suggested");
  }));
