// The dashboard's libraries are copies of the releases that `package.json` pins.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";

test("vendored files are as they were released", () => {
  for (const library of ["leaflet", "uplot"]) {
    const [copy, release] = [`../../src/http/dashboard/vendor/${library}/`, `node_modules/${library}/`].map(
      (path) => new URL(path, import.meta.url),
    );
    assert.equal(readdirSync(copy).length, 3);
    for (const name of readdirSync(copy)) {
      assert.ok(
        readFileSync(new URL(name, copy)).equals(
          readFileSync(new URL(name === "LICENSE" ? name : `dist/${name}`, release)),
        ),
        name,
      );
    }
  }
});
