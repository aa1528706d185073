// The CLI's category filters. tests/filter_cases.json holds both to the same rules.
'use strict';

const MAX_FILTER_SIZE = 65536;
/** A category that begins with one of these needs a pattern that does. */
const OFF_BY_DEFAULT = ['disabled-by-default-', 'kernel.', 'node.async_hooks'];

/** @typedef {{glob: string, excludes: boolean, rank: number}} Pattern */

/** @type {(text: string) => boolean} what a category and a pattern must be */
const isPrintable = (text) => /^[^\p{Cc}\p{Cs}]+$/u.test(text);

/** @type {(text: string) => string} a character for each byte, since those are what ? matches */
const bytesOf = (text) => Buffer.from(text).toString('latin1');

/**
 * Whether the glob matches the category, or a part of it that ends before a dot. A regular
 * expression would take exponential time over many stars; this retries only the latest.
 * @param {string} glob
 * @param {string} category
 */
function covers(glob, category) {
  let g = 0, c = 0, afterStar = 0, starReach = 0;
  while (g < glob.length || (c < category.length && category[c] !== '.')) {
    if (glob[g] === '*') {
      afterStar = ++g;
      starReach = c;
    } else if (c < category.length && (glob[g] === '?' || glob[g] === category[c])) {
      g++;
      c++;
    } else if (afterStar && starReach < category.length) {
      g = afterStar;
      c = ++starReach;
    } else {
      return false;
    }
  }
  return true;
}

/**
 * @param {Pattern} pattern
 * @param {string} category
 */
function matches({ glob, excludes }, category) {
  const prefix = OFF_BY_DEFAULT.find((candidate) => category.startsWith(candidate)) ?? '';
  return (excludes || `${glob}.`.startsWith(prefix)) && covers(glob, category);
}

/**
 * @param {string} written
 * @returns {Pattern}
 */
function parsePattern(written) {
  const excludes = written.startsWith('-');
  const glob = excludes ? written.slice(1) : written;
  if (!isPrintable(glob) || glob.includes(' ')) {
    throw new TypeError(`traceprobe: ${JSON.stringify(written)} is not a category pattern: ` +
      'put commas between patterns, and write ? for a space in a category');
  }
  const bytes = bytesOf(glob);
  return { glob: bytes, excludes, rank: bytes.replace(/[*?]/g, '').length * 2 + Number(excludes) };
}

/**
 * The patterns of a filter, as written. Throws a TypeError if it is malformed.
 * @param {unknown} filter
 */
function patternsOf(filter) {
  const parts = Array.isArray(filter) ? filter : [filter];
  if (!parts.every((part) => typeof part === 'string'))
    throw new TypeError('traceprobe: a filter is a string such as "http,db.*", or several');
  const text = parts.join(',');
  if (text.length > MAX_FILTER_SIZE)
    throw new TypeError(`traceprobe: the filter is over ${MAX_FILTER_SIZE} bytes: use wildcards`);
  const patterns = text.split(',').map((pattern) => pattern.trim()).filter(Boolean);
  if (patterns.length === 0)
    throw new TypeError('traceprobe: the filter is empty: name a category, or "*" for all');
  patterns.forEach(parsePattern);
  return patterns;
}

/**
 * @param {unknown} filter
 * @returns {(group: string) => boolean} whether it selects any of the comma-joined categories
 */
function compileFilter(filter) {
  const patterns = patternsOf(filter).map(parsePattern);
  if (patterns.every((pattern) => pattern.excludes))
    patterns.push(parsePattern('*'));
  patterns.sort((a, b) => b.rank - a.rank);
  return (group) => group.split(',').map((member) => bytesOf(member.trim())).some((category) =>
    patterns.find((pattern) => matches(pattern, category))?.excludes === false);
}

module.exports = { compileFilter, isPrintable, patternsOf };
