// A browser and a `kriged demo` that all the tests share. KRIGED names the binary, and DATABASE_URL may name its store.
// With SCREENSHOTS set to a folder, each settled view is saved there: wide, narrow and dark.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";

export const [KEY, READ_ONLY_KEY] = ["browser-test-key", "browser-reading-key"];
export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };
export const folder = mkdtempSync(join(tmpdir(), "kriged-"));
const children = [];

/** Gives the process and its address once it serves. */
export async function serve(...settings) {
  const server = spawn(process.env.KRIGED, settings, {
    stdio: ["ignore", "ignore", "pipe"],
    env: { RUST_LOG: "kriged=info" },
  });
  children.push(server);
  let log = "";
  return new Promise((resolve, reject) => {
    server.on("exit", () => reject(new Error(log)));
    server.stderr.on("data", (text) => {
      const [, address] = (log += text).match(/listening on (http:\/\/[\d.:]+)/) ?? [];
      if (address) resolve({ server, address });
    });
  });
}

/** Gives the address at which nginx, with its default settings, serves a server under a prefix. */
export async function behindNginx(upstream) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = `127.0.0.1:${probe.address().port}`;
  await once(probe.close(), "close");
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((kind) => `${kind}_temp_path ${kind};`)
    .join(" ");
  const site = `server { listen ${address}; location /kriged/ { proxy_pass ${upstream}/; } }`;
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {} http { access_log off; ${paths} ${site} }`,
  );
  const nginx = spawn("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], {
    stdio: "inherit",
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
  });
  await once(nginx, "spawn");
  children.push(nginx);
  while (!(await fetch(`http://${address}/kriged/healthz`).catch(() => {}))) {
    assert.equal(nginx.exitCode, null);
    await setTimeout(20);
  }
  return `http://${address}/kriged`;
}

const store = ["--data-dir", join(folder, "demo"), "--database-url", process.env.DATABASE_URL ?? ""];
export const { address: url } = await serve(
  "demo",
  "--listen",
  "127.0.0.1:0",
  ...store,
  "--api-keys",
  KEY,
  "--read-only-keys",
  READ_ONLY_KEY,
);
const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-background-networking", "--disable-component-update"],
});

after(async () => {
  await browser.close();
  await Promise.all(children.map((child) => child.kill() && once(child, "exit")));
  rmSync(folder, { recursive: true });
});

/** A body that is no Buffer is sent as JSON. */
export async function api(path, body) {
  const content = body && { method: "POST", body: Buffer.isBuffer(body) ? body : JSON.stringify(body) };
  const response = await fetch(url + path, {
    ...content,
    headers: { Authorization: `Bearer ${KEY}`, Prefer: "wait=600" },
  });
  const reply = await response.json();
  assert.ok(response.ok, reply.detail);
  return reply;
}

/** Runs the steps on a fresh page, and fails on any console error but those that hold an `expected` text or status. */
export async function visit(path, steps, { expected = [], key = KEY, root = url, device = {} } = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, ...device });
  const faults = [];
  page.setDefaultTimeout(180000);
  page.on(
    "console",
    (message) =>
      message.type() === "error" &&
      !expected.some((text) => message.text().includes(text)) &&
      faults.push(message.text()),
  );
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "request",
    (request) => request.url().startsWith("http") && !request.url().startsWith(root) && faults.push(request.url()),
  );
  if (key)
    await page.addInitScript((given) => sessionStorage.getItem("key") || sessionStorage.setItem("key", given), key);
  try {
    await page.goto(root + path);
    await steps(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

/** Waits until no work is under way. */
export async function idle(page) {
  await page.locator("h1").waitFor();
  for (let quiet = 0; quiet < 4; quiet = (await page.locator("progress").count()) ? 0 : quiet + 1)
    await page.waitForTimeout(70);
}

/** The same, and then checks that the page fits a phone and shows no slip of ours. */
export async function settled(page, name) {
  await idle(page);
  assert.doesNotMatch(await page.locator("main").innerText(), /NaN|undefined|Infinity|\[object|`/);
  const own = page.viewportSize();
  const looks = [
    ["narrow", 390, "light"],
    ...(process.env.SCREENSHOTS
      ? [
          ["dark", 1280, "dark"],
          ["wide", 1280, "light"],
        ]
      : []),
  ];
  for (const [look, width, colorScheme] of looks) {
    await page.setViewportSize({ ...own, width });
    await page.emulateMedia({ colorScheme });
    await idle(page);
    assert.ok(
      await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
      `${name} overflows when ${look}`,
    );
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${look}.png`), fullPage: true });
  }
  await page.setViewportSize(own);
}

export const picture = (page, title) => page.getByRole("application", { name: title });
export const card = (page, title) =>
  page.locator("section", { has: page.getByRole("heading", { name: title, exact: true }) });
export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
export const upload = (page, file) => page.getByLabel("Choose a file").setInputFiles(file);

export async function download(page, text) {
  const [file] = await Promise.all([page.waitForEvent("download"), press(page, text)]);
  return { name: file.suggestedFilename(), text: readFileSync(await file.path(), "utf8") };
}

/** Two fingers move apart about the middle of an element. */
export async function pinch(page, element) {
  await element.scrollIntoViewIfNeeded();
  const [{ x, y, width, height }, session] = [await element.boundingBox(), await page.context().newCDPSession(page)];
  const fingers = (apart) => [-1, 1].map((side, id) => ({ id, x: x + width / 2 + side * apart, y: y + height / 2 }));
  await session.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: fingers(20) });
  for (const apart of [30, 50, 70, 90]) {
    await session.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: fingers(apart) });
    await page.waitForTimeout(30);
  }
  await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
}

/** What the address says is in view, once it differs from `before`. */
export async function nextView(page, before = []) {
  const viewOf = (address) => new URLSearchParams(address.hash.split("?")[1]).get("view") ?? "";
  await page.waitForURL((address) => ![before.join("_"), ""].includes(viewOf(address)));
  await idle(page);
  return viewOf(new URL(page.url())).split("_").map(Number);
}
