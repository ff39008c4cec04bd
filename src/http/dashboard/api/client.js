// The public API: problem details, the rule for waiting, and riding out a lost connection.

import { lifetime } from "../ui/address.js";
import { part } from "../ui/dom.js";
import { askForKey, currentKey } from "./keys.js";

/**
 * @typedef {object} Options
 * @property {string} [method]
 * @property {AbortSignal} [signal] By default, the request ends with the page.
 * @property {number} [wait] Seconds before the work becomes a job, whose progress can be read.
 * @property {boolean} [asFile] Gives the result as a Blob.
 * @property {string} [idempotencyKey]
 * @property {(job: Api.Job) => void} [onJob]
 */

/** @type {Record<string, string>} */
export const KEY_FAULTS = {
  missing_key: "",
  unknown_key: "The server does not know that key.",
  read_only_key: "That key can only read, and this needs one that can write.",
};
/** What a busy server answers, or a proxy in front of one that is down. */
const PASSING = [429, 502, 503, 504];

export class Problem extends Error {
  /** @param {{ detail: string, code?: string, errors?: { pointer: string }[] }} details */
  constructor({ detail, code, errors = [] }) {
    super(detail);
    this.code = code;
    this.pointers = errors.map(({ pointer }) => pointer);
  }
}

/**
 * The page stands at the service's root, which a proxy may have put under a prefix.
 * @param {string} path
 */
export const urlOf = (path) => new URL(`.${path}`, location.href).href;

/** @type {(milliseconds: number) => Promise<void>} */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @type {Promise<boolean> | undefined} */
let reconnecting;

/** Ends once the server answers, and tells whether it had been away. */
function reconnect() {
  const isUp = () =>
    fetch(urlOf("/readyz"), { signal: AbortSignal.timeout(5000) }).then(
      ({ ok }) => ok,
      () => false,
    );
  reconnecting ??= (async () => {
    let wasAway = false;
    for (; !(await isUp()); wasAway = true) {
      part("#offline").textContent = "The server cannot be reached. Work will go on when it is back.";
      await pause(1000);
    }
    part("#offline").textContent = "";
    reconnecting = undefined;
    return wasAway;
  })();
  return reconnecting;
}

/** @type {(path: string, body: object | undefined, options: Options) => Promise<{ status: number, result: any }>} */
async function exchange(path, body, { method = body ? "POST" : "GET", signal, wait = 1, asFile, idempotencyKey }) {
  const [key, isFile] = [currentKey(), body instanceof File];
  const headers = {
    Prefer: `wait=${wait}`,
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(body && !isFile && { "Content-Type": "application/json" }),
    ...(body && idempotencyKey && { "Idempotency-Key": idempotencyKey }),
  };
  const content = body instanceof File ? body : JSON.stringify(body);
  const response = await fetch(urlOf(path), { method, headers, signal, body: content });
  const { ok, status } = response;
  if (status === 204) return { status, result: undefined };
  if (asFile && status === 200) return { status, result: await response.blob() };
  if (response.headers.get("Content-Type")?.includes("json")) return { status, result: await response.json() };
  const cause = status === 413 ? "refuses a request this large" : `answered with status ${status}`;
  return { status: ok ? 500 : status, result: { detail: `a proxy in front of the server ${cause}` } };
}

/** @type {<T>(signal: AbortSignal | undefined, waiting: Promise<T>) => Promise<T>} */
const unless = (signal, waiting) =>
  new Promise((resolve, reject) => {
    signal?.addEventListener("abort", () => reject(signal.reason));
    waiting.then(resolve);
  });

/** @type {typeof exchange} */
async function persist(path, body, options) {
  const lost = { status: 503, result: { detail: "the request broke off, though the server is running" } };
  for (let failures = 0; ;) {
    const key = currentKey();
    const { status, result } = await exchange(path, body, options).catch(() => lost);
    options.signal?.throwIfAborted();
    if (status < 400) return { status, result };
    if (
      Object.hasOwn(KEY_FAULTS, result.code) &&
      (key !== currentKey() || (await askForKey(KEY_FAULTS[result.code])))
    ) {
      continue;
    }
    // What keeps failing while the server is up is the request's own fault.
    if (!PASSING.includes(status) || (!(await unless(options.signal, reconnect())) && ++failures > 2))
      throw new Problem(result);
    await pause(300 * failures);
  }
}

/** @param {Api.Job} job */
export const cancel = ({ id }) => persist(`/v1/jobs/${id}`, undefined, { method: "DELETE" });

/**
 * Follows a 202 to its result. A body is a File, or is sent as JSON.
 * @type {(path: string, body?: object, options?: Options) => Promise<any>}
 */
export async function call(path, body, { signal = lifetime(), onJob, ...options } = {}) {
  let { status, result } = await persist(path, body, { ...options, signal });
  if (status !== 202) return result;
  const job = `/v1/jobs/${result.id}`;
  // Nobody waits for this, so it asks for no key and does not try again.
  const abandon = () => exchange(job, undefined, { method: "DELETE" }).catch(() => {});
  signal.addEventListener("abort", abandon);
  try {
    while (status === 202) {
      onJob?.(result);
      ({ status, result } = await persist(`${job}/result`, undefined, { signal, asFile: options.asFile }));
    }
    return result;
  } finally {
    signal.removeEventListener("abort", abandon);
  }
}

/**
 * The newest first, in whole pages, until there are at least `count`.
 * @type {<K extends keyof Api.Lists>(collection: K, options?: { count?: number, name?: string }) => Promise<Api.Lists[K][]>}
 */
export async function list(collection, { count = Infinity, name } = {}) {
  const items = [];
  let query = `?${new URLSearchParams({ limit: String(Math.min(count, 500)), ...(name && { name }) })}`;
  while (query && items.length < count) {
    const page = await call(`/v1/${collection}${query}`);
    items.push(...page.items);
    query = page.next && new URL(page.next, location.href).search;
  }
  return items;
}

/** @type {(file: File, settings?: Record<string, string>) => Api.Request} */
export const uploadOf = (file, settings) => ({
  path: `/v1/datasets?${new URLSearchParams({ name: file.name.slice(0, 200), ...settings })}`,
  body: file,
});
