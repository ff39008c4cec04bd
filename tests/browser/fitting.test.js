// From a file to a model.

import assert from "node:assert/strict";
import { test } from "node:test";
import { READ_ONLY_KEY, KEY, api, card, download, idle, picture, press, settled, upload, visit } from "./harness.js";
import { SITES, csv, field, file, jitter, survey } from "./samples.js";

const HOSTILE = "<img src=x onerror=alert(1)>";
const group = (page, name) => page.getByRole("group", { name, exact: true });

async function roles(page) {
  const target = await page.getByLabel("Target").first().inputValue();
  const ticked = group(page, "Inputs").locator("label:has(:checked)");
  return [target, ...(await ticked.allTextContents())];
}

test("goes from a CSV to a map and a download by keyboard, with names that hold HTML as text", () =>
  visit("/", async (page) => {
    await upload(page, survey(`${HOSTILE}.csv`, `x,y,${HOSTILE}`));
    await settled(page, "dataset");
    await page.getByRole("button", { name: "Fit" }).press("Enter");
    await picture(page, `Mean ${HOSTILE}`).press("ArrowRight");
    await page.locator(".readout", { hasText: /^x [\d.]+, y [\d.]+: -?[\d.]+$/ }).waitFor();
    await page.keyboard.press("Enter");
    await page.getByText(/^At x [\d.]+, y [\d.]+: -?[\d.]+ ± [\d.]+, and 95% between/).waitFor();
    assert.equal(await page.locator("h1").textContent(), HOSTILE);
    assert.match((await download(page, "CSV")).text, /^x,y,mean\n[-\d.]+,[-\d.]+,[-\d.]+\n/);
    assert.match(await card(page, "What was chosen").innerText(), /The values look/);
    await card(page, "How far to trust it")
      .getByText(/typically off by .* less than by guessing/)
      .waitFor();
    await page.getByRole("link", { name: "Overview" }).click();
    await card(page, "Models").waitFor();
    await settled(page, "overview");
    assert.equal(await page.locator("main img").count(), 0);
  }));

test("columns get sensible roles", async () => {
  const tables = [
    [
      "Nr,year,Länge,Breite,Regen",
      ([u, v], row) => [row + 1, 1990 + (row % 7), 8 + u, 50 + v, field(u, v)],
      "Regen Länge Breite",
    ],
    ["Nr,year,yield", ([u], row) => [row + 101, 1900 + row, u], "yield year"],
    ["Nr,Alter,Gewicht,Länge", ([u, v], row) => [row + 1, 10 * u, 900 * v, 40 * u + v], "Länge Alter Gewicht"],
    ["year,x,y,rain", ([u], row) => [2000 + (row % 4), (row >> 2) % 5, (row >> 2) ** 2, u], "rain year x y"],
    [
      "hole,east,north,depth,grade",
      ([u], row) => [row >> 3, 7 * (row >> 3), (row >> 3) ** 2, row % 8, u],
      "grade east north depth",
    ],
    [",xylene,yield,ph", ([u, v], row) => [row, u, v, u + v], "ph xylene yield"],
  ];
  await visit("/", async (page) => {
    for (const [header, cells, expected] of tables) {
      await upload(page, csv("roles.csv", header, 40, cells));
      assert.equal((await roles(page)).join(" "), expected);
      await page.getByRole("link", { name: "Overview" }).click();
    }
  });
});

test("ambiguous decimals and dates are settled on the spot", () =>
  visit("/", async (page) => {
    await upload(page, file("doubt.csv", "day;level\n03/04/2025;1,250\n04/04/2025;2,500\n05/04/2025;3,125\n"));
    await page.getByText("Which does it mean?").waitFor();
    await settled(page, "doubt");
    await press(page, "3 April 2025");
    await page.getByText("Row 1 of “level” holds 1,250.").waitFor();
    await press(page, "1.25");
    assert.match(await card(page, "Columns").innerText(), /2025-04-03\s+2025-04-05[^]*1\.25\s+3\.125/);
    assert.equal((await api("/v1/datasets?name=doubt.csv")).items.length, 1);
  }));

test("a double click fits once, and the same target of a second dataset hides nothing", () =>
  visit("/", async (page) => {
    for (const name of ["spring.csv", "autumn.csv"]) {
      await upload(page, survey(name, "x,y,nitrate"));
      await page.getByRole("button", { name: "Fit" }).dblclick();
      await picture(page, "Mean nitrate").waitFor();
      await page.getByRole("link", { name: "Overview" }).click();
    }
    await card(page, "Models").waitFor();
    assert.deepEqual(await page.getByRole("link", { name: /^nitrate/ }).allTextContents(), [
      "nitrate (autumn.csv)",
      "nitrate",
    ]);
    assert.equal((await api("/v1/models")).items.filter(({ spec }) => spec.target === "nitrate").length, 2);
  }));

test("errors stand at their control, in the page's words", () =>
  visit(
    "/",
    async (page) => {
      await upload(page, SITES);
      const refused = async (control, text) => {
        await press(page, "Fit");
        await page.getByRole("alert").filter({ hasText: text }).waitFor();
        assert.equal(await control.getAttribute("aria-invalid"), "true");
        assert.doesNotMatch(await page.getByRole("alert").textContent(), /[`_/{"]/);
      };
      await page.getByLabel("Target").first().selectOption("ph");
      await page.getByText("Kernel, trend and transform").click();
      await press(page, "Add a term");
      await page.getByLabel("Length").fill("-3");
      await refused(page.getByLabel("Length"), "must be positive");
      await page.getByLabel("Length").fill("");
      await page.getByLabel("Length").pressSequentially("1e");
      await refused(page.getByLabel("Length"), "not a number");
      await press(page, "Remove");
      await page.getByText("Kind of observation").click();
      await page.getByLabel("A row holds").selectOption("poisson");
      await refused(page.getByLabel("Target").first(), "a count is a whole number");
      for (const name of ["x", "y"]) await group(page, "Inputs").getByLabel(name, { exact: true }).uncheck();
      await refused(group(page, "Inputs"), "Tick at least one input");
      for (const title of ["Covariates and categories", "Several targets", "Name and coordinates"])
        await page.getByText(title).click();
      await settled(page, "form");
      assert.equal(await page.locator("[placeholder]").count(), 0);
    },
    { expected: [422] },
  ));

test("the form co-kriges, and each target can be shown", () =>
  visit("/", async (page) => {
    await upload(page, SITES);
    await page.getByLabel("Target").first().selectOption("cadmium");
    await page.getByText("Several targets").click();
    await group(page, "More targets").getByLabel("zinc").check();
    await page.getByText("Kernel, trend and transform").click();
    await press(page, "Add a term");
    await press(page, "Fit");
    await picture(page, "Mean cadmium").waitFor();
    await page.getByRole("link", { name: "zinc" }).click();
    await picture(page, "Mean zinc").click();
    assert.ok(Number(await page.locator(".picked strong").textContent()) > 30);
    await settled(page, "targets");
  }));

test("a raster and a category serve as covariates", () =>
  visit("/", async (page) => {
    const height = (u, v) => 300 * Math.abs(Math.sin(9 * u) * Math.cos(7 * v));
    const lines = Array.from({ length: 50 }, (_, row) =>
      Array.from({ length: 50 }, (_, column) => height((column + 0.5) / 50, 1 - (row + 0.5) / 50)).join(" "),
    );
    const cells = ([u, v], row) => [
      100 * u,
      100 * v,
      15 - 0.01 * height(u, v) + (row % 2) + jitter(row),
      row % 2 ? "town" : "field",
    ];
    await upload(page, csv("stations.csv", "x,y,temperature,cover", 150, cells));
    await page.getByText("Covariates and categories").click();
    await group(page, "Covariates").getByLabel("cover").check();
    await page
      .getByLabel("Add a raster")
      .setInputFiles(
        file("terrain.asc", `ncols 50\nnrows 50\nxllcorner 0\nyllcorner 0\ncellsize 2\n${lines.join("\n")}\n`),
      );
    await page.getByLabel("terrain.asc").waitFor();
    await press(page, "Fit");
    const valueIn = async (cover) => {
      await page.getByLabel("cover", { exact: false }).first().selectOption(cover);
      await idle(page);
      await picture(page, "Mean temperature").click();
      return Number(await page.locator(".picked strong").textContent());
    };
    await picture(page, "Mean temperature").waitFor();
    assert.ok(Math.abs((await valueIn("town")) - (await valueIn("field")) - 1) < 0.1);
    await page.getByText("Parameters", { exact: true }).click();
    assert.match(await card(page, "What was chosen").innerText(), /terrain\s+-0\.0(09|1)/);
    await settled(page, "covariates");
  }));

test("a long fit shows its progress, and can be cancelled", () =>
  visit("/", async (page) => {
    await page.getByRole("link", { name: "Synthetic glacier survey" }).click();
    await page.getByText("Kernel, trend and transform").click();
    await page.getByLabel("Method").selectOption("mcmc");
    await press(page, "Fit");
    await press(page, "Cancel");
    assert.equal(await page.getByRole("alert").textContent(), "Cancelled.");
    await page.getByRole("link", { name: "Overview" }).click();
    await card(page, "Jobs").getByText("cancelled").first().waitFor();
  }));

test("a key that is missing, wrong or read-only has its reason, and can be changed", () =>
  visit(
    "/",
    async (page) => {
      const give = async (key) => {
        await page.getByLabel("API key").fill(key);
        await page.keyboard.press("Enter");
      };
      await page.getByLabel("API key").press("Escape");
      assert.equal(await page.getByRole("alert").textContent(), "This server needs a key.");
      await press(page, "Change key");
      await give("wrong");
      await page.getByRole("dialog").getByText("does not know that key").waitFor();
      await give(` ${READ_ONLY_KEY} `);
      await upload(page, survey("guarded.csv"));
      await page.getByRole("dialog").getByText("can only read").waitFor();
      await page.keyboard.press("Escape");
      await page.locator("main").getByText("can only read").waitFor();
      await press(page, "Try again");
      await give(KEY);
      await page.getByRole("heading", { name: "guarded.csv" }).waitFor();
    },
    { key: null, expected: [401, 403] },
  ));
