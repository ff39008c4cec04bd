// Synthetic data for the tests.

import { execFileSync } from "node:child_process";
import { api } from "./harness.js";

export const file = (name, text) => ({ name, mimeType: "application/octet-stream", buffer: Buffer.from(text) });

/** `cells` makes a row from its number and from four numbers that are spread evenly between 0 and 1. */
export function csv(name, header, count, cells, separator = ",") {
  const spread = (row) => [2, 3, 5, 7].map((prime) => ((row + 1) * Math.sqrt(prime)) % 1);
  return file(
    name,
    [header, ...Array.from({ length: count }, (_, row) => cells(spread(row), row).join(separator))].join("\n"),
  );
}

export const field = (u, v) => Math.sin(6 * u) + Math.cos(5 * v);
export const jitter = (row) => 0.1 * Math.sin(row * row);

export const survey = (name, header = "x,y,z") =>
  csv(name, header, 150, ([u, v], row) => [100 * u, 100 * v, field(u, v) + jitter(row)]);

export const SITES = file(
  "sites.csv",
  execFileSync("awk", ["-f", new URL("../../examples/sites.awk", import.meta.url).pathname]),
);

/** Gives the path of its page. */
export async function fitted({ name, buffer }, spec) {
  const { id: dataset } = await api(`/v1/datasets?name=${name}`, buffer);
  return `/#/models/${(await api("/v1/models", { name, dataset, ...spec })).id}`;
}
