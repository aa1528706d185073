'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { compileFilter } = require('../../usdt/node/lib/filter.js');
const { filters, malformed } = require('../filter_cases.json');
const { seeded } = require('./random.js');

test('filters select what the shared table says', () => {
  for (const { filter, selects, rejects } of filters)
    assert.deepEqual([...selects, ...rejects].filter(compileFilter(filter)), selects, filter);
});

test('a malformed filter is a TypeError', () => {
  for (const filter of [...malformed, undefined, 7, /http/, [], [1], 'a'.repeat(65537)])
    assert.throws(() => compileFilter(filter), TypeError);
});

test('a pattern matches as its regular expression does', () => {
  const below = seeded(1);
  const word = (letters) =>
    Array.from({ length: 1 + below(6) }, () => letters[below(letters.length)]).join('');
  for (let round = 0; round < 20000; round++) {
    const glob = word('aab.**?'), category = word('aab.');
    const source = glob.replaceAll('.', '\\.').replaceAll('*', '.*').replaceAll('?', '.');
    const expected = new RegExp(`^${source}(\\.|$)`).test(category);
    assert.equal(compileFilter(glob)(category), expected, `${glob} on ${category}`);
  }
});

test('many stars do not take exponential time', () => {
  assert.equal(compileFilter(`${'*a'.repeat(60)}b`)('a'.repeat(127)), false);
});
