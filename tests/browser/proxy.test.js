// Behind nginx, under a path prefix and with no keys; and the API reference.

import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { KEY, behindNginx, card, folder, picture, press, serve, upload, url, visit } from "./harness.js";
import { csv, field, file, jitter, survey } from "./samples.js";

const start = (listen) => serve("--listen", listen, "--data-dir", join(folder, "open"));
let { server, address } = await start("127.0.0.1:0");
const root = await behindNginx(address);

test("everything works under a path prefix, with no setting", async () => {
  const created = await fetch(`${root}/v1/datasets`, { method: "POST", body: survey("").buffer });
  const stored = await fetch(new URL(created.headers.get("location"), created.url));
  assert.equal((await stored.json()).row_count, 150);
  await visit(
    "/",
    async (page) => {
      await upload(page, file("large.csv", "1,2\n".repeat(3e5)));
      await page.getByText("A proxy in front of the server refuses a request this large.").waitFor();
      await upload(page, survey("wells.csv"));
      await press(page, "Fit");
      await picture(page, "Mean z").waitFor();
      await card(page, "Map").getByRole("button", { name: "Copy as curl" }).click();
      assert.ok((await card(page, "Map").locator("pre").textContent()).startsWith(`curl '${root}/v1/models/`));
      await page.getByRole("link", { name: "API reference" }).click();
      await page.getByText("Fit and store a model").waitFor();
    },
    { root, key: null, expected: [413] },
  );
  const first = await fetch(`${root}/v1/datasets?limit=1`);
  assert.equal((await fetch(new URL((await first.json()).next, first.url))).status, 200);
});

test("a fit appears in the overview, though the server restarts and the proxy shows its 502 page meanwhile", () =>
  visit(
    "/",
    async (page) => {
      await upload(
        page,
        csv("slow.csv", "x,y,patience", 200, ([u, v], row) => [u, v, field(u, v) + jitter(row)]),
      );
      await page.getByText("Kernel, trend and transform").click();
      await page.getByLabel("Method").selectOption("mcmc");
      await press(page, "Fit");
      await page.getByRole("button", { name: "Cancel" }).waitFor();
      await page.getByRole("link", { name: "Overview" }).click();
      await card(page, "Jobs").waitFor();
      server.kill();
      await once(server, "exit");
      await page.getByText("The server cannot be reached").waitFor();
      ({ server } = await start(address.replace("http://", "")));
      await card(page, "Models").getByRole("link", { name: "patience" }).waitFor();
      assert.equal(await page.locator("h1").textContent(), "Overview");
      assert.deepEqual(await page.getByRole("alert").allTextContents(), []);
      assert.equal((await (await fetch(`${root}/v1/models?name=patience`)).json()).items.length, 1);
    },
    { root, key: null, expected: [502, 503] },
  ));

test("the API reference needs no key and no other site, and its requests reach the server", async () => {
  await visit(
    "/docs",
    async (page) => {
      await page.getByText("Fit and store a model").click();
      assert.match(await page.locator("textarea").first().inputValue(), /"target": "y"/);
    },
    { key: null },
  );
  for (const [place, key] of [
    [root, null],
    [url, KEY],
  ]) {
    await visit(
      "/docs",
      async (page) => {
        await page.getByText("Whether the process is alive").click();
        const [reply] = await Promise.all([page.waitForResponse(/healthz$/), press(page, "Execute")]);
        assert.deepEqual([reply.url(), reply.status()], [`${place}/healthz`, 200]);
      },
      { root: place, key },
    );
  }
});
