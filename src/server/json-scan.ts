// Looks at JSON without parsing it: 8 MiB of `[{},{},...]` would take JSON.parse more heap than there is.

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_MAP = 0x7b;
const CLOSE_MAP = 0x7d;

const ENVELOPE_DEPTH = 2;
const SHORT_VALUE_BYTES = 1024;

/** Whether there are more than `limit` lists, maps and commas outside strings. */
export function exceedsTokens(json: Buffer, limit: number): boolean {
  if (json.length <= limit) return false;
  let tokens = 0;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) at = endOfString(json, at);
    else if ((byte === COMMA || byte === OPEN_MAP || byte === OPEN_LIST) && ++tokens > limit) return true;
  }
  return false;
}

/**
 * The two outer levels of maps, with every long list or map inside them emptied. That leaves a review's
 * envelope without its objects. Undefined if even that is longer than `maxBytes`.
 */
export function outline(json: Buffer, maxBytes: number): Buffer | undefined {
  const kept: Buffer[] = [];
  let from = 0;
  let depth = 0;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) at = endOfString(json, at);
    else if (byte === CLOSE_MAP) depth--;
    else if (byte === OPEN_MAP && depth < ENVELOPE_DEPTH) depth++;
    else if (byte === OPEN_MAP || byte === OPEN_LIST) {
      const end = endOfValue(json, at);
      if (end - at > SHORT_VALUE_BYTES) {
        kept.push(json.subarray(from, at + 1));
        from = end;
      }
      at = end;
    }
  }
  kept.push(json.subarray(from));
  return kept.reduce((sum, part) => sum + part.length, 0) <= maxBytes ? Buffer.concat(kept) : undefined;
}

function endOfString(json: Buffer, start: number): number {
  for (let at = start + 1; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) return at;
    if (byte === BACKSLASH) at++;
  }
  return json.length;
}

function endOfValue(json: Buffer, start: number): number {
  let depth = 0;
  for (let at = start; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) at = endOfString(json, at);
    else if (byte === OPEN_MAP || byte === OPEN_LIST) depth++;
    else if ((byte === CLOSE_MAP || byte === CLOSE_LIST) && --depth === 0) return at;
  }
  return json.length;
}
