// A request as a shell command.

import { urlOf } from "./client.js";
import { currentKey } from "./keys.js";

/** @param {string} text */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/**
 * JSON goes through standard input, since the length of an argument is limited.
 * @param {Api.Request} request
 */
export function asCurl({ path, body, fileName }) {
  const words = [
    `curl ${quoted(urlOf(path))} -H 'Prefer: wait=3600'`,
    currentKey() && '-H "Authorization: Bearer $KRIGED_API_KEY"',
    fileName && `-o ${quoted(fileName)}`,
    body instanceof File
      ? `--data-binary ${quoted(`@${body.name}`)}`
      : body && `--json @- <<'JSON'\n${JSON.stringify(body)}\nJSON\n`,
  ];
  return words.filter(Boolean).join(" ");
}
