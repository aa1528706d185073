// report -o FILE.html, as a reader uses it.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { after, afterEach, test } from 'node:test';

import { folder, launch, traceprobe, writeTrace } from './browser.mjs';

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
/** @type {string[]} */
const problems = [];
page.on('pageerror', error => problems.push(error.message));
page.on('console', message => problems.push(message.text()));
page.on('request', request => request.isNavigationRequest() || problems.push(request.url()));
afterEach(() => assert.deepEqual(problems.splice(0), []));
after(() => browser.close());

/** @param {string[]} args of report */
async function show(...args) {
  traceprobe('report', '-o', 'report.html', ...args);
  assert.ok(statSync(`${folder}/report.html`).size < 5e6);
  await page.goto(`file://${folder}/report.html`);
}

/** @param {string} selector */
const texts = async selector => (await page.locator(selector).allTextContents())
  .map(text => text.replace(/\s+/g, ' ').trim());

/** @param {string} selector @param {string} key */
const press = (selector, key) => page.locator(selector).first().press(key);

/** Twenty requests. The eighth is slow, in its query. @param {number} parse microseconds */
function requests(parse) {
  return Array.from({ length: 20 }, (_, i) => {
    const [ts, query] = [i * 1e5, i === 7 ? 4e4 : 1e3];
    return [
      { name: 'handle', ts, dur: parse + query + 100, args: { path: `/users/${i}` } },
      { name: 'parse', ts: ts + 10, dur: parse },
      { name: 'query', ts: ts + parse + 20, dur: query },
    ];
  }).flat();
}
writeTrace('t.json', requests(2000));

test('tables sort and open by keyboard, with the figures of the report', async () => {
  await show('t.json');
  assert.deepEqual(await texts('#spans .name'), ['handle', 'query', 'parse']);
  assert.deepEqual(await texts('#spans tbody tr:nth-child(2) .number'),
    ['20', '59.0 ms', '59.0 ms', '1.00 ms', '40.0 ms', '40.0 ms']);
  await press('#spans .sort:text-is("p50")', 'Enter');
  assert.deepEqual(await texts('#spans .name'), ['handle', 'parse', 'query']);
  await page.keyboard.press('Space');
  assert.deepEqual(await texts('#spans .name'), ['query', 'parse', 'handle']);
  await press('#spans .disclosure', 'Enter');
  const bars = await page.locator('.large .filled').all();
  assert.deepEqual(await Promise.all(bars.map(async bar => (await bar.getAttribute('title'))?.split(': ')[1])),
    ['19 spans', '1 span']);
});

test('a flame graph zooms, searches and follows the arrows', async () => {
  const frame = (/** @type {string} */ name) => page.locator(`.frame:text-is("${name}")`);
  const width = async (/** @type {string} */ name) => (await frame(name).boundingBox())?.width ?? 0;
  await show('t.json');
  assert.equal(Math.round(101 * await width('query') / await width('all')), 59);
  await page.getByLabel('Search frames').fill('PARS');
  assert.deepEqual(await texts('.frame.match'), ['parse']);
  assert.deepEqual(await texts('#span-flame-graph [role=status]'), ['40.0 ms match, 40% of all']);
  for (const key of ['Tab', 'Tab', 'ArrowDown', 'ArrowDown', 'ArrowRight', 'Enter']) await page.keyboard.press(key);
  assert.deepEqual(await texts('.frame'), ['handle', 'all', 'parse']);
  assert.equal(await width('parse'), await width('all'));
  await page.keyboard.press('Escape');
  await frame('query').click();
  assert.deepEqual(await texts('.caption'), ['query: 59.0 ms, 58% of all']);
});

test('a request across processes is a waterfall with its critical path', async () => {
  const header = (/** @type {number} */ span) => `00-${'a'.repeat(32)}-${String(span).repeat(16)}-01`;
  writeTrace('request.json', [
    { name: 'page', ts: 0, dur: 1000, args: { traceparent_out: header(1) } },
    { name: 'banner', pid: 2, tid: 2, ts: 260, dur: 100, args: { traceparent: header(1) } },
    { name: 'items', pid: 3, tid: 3, ts: 250, dur: 500, args: { traceparent: header(1), error: 'timeout' } },
  ]);
  await show('request.json');
  assert.deepEqual(await texts('.step .name'), ['page', 'items', 'banner']);
  assert.deepEqual(await texts('.step:has(.critical) .name'), ['page', 'items']);
  assert.deepEqual(await texts('.step:has(.badge.bad) .name'), ['items']);
  assert.equal(await page.locator('.step .span').nth(1).getAttribute('style'), 'left: 25%; width: 50%;');
  await press('.step .disclosure >> nth=1', 'Enter');
  assert.match((await texts('.waterfall .details'))[0], /in process 3.*error="timeout"/);
});

test('a comparison begins with what got slower', async () => {
  writeTrace('before.json', requests(500));
  await show('--compare', 'before.json', 't.json');
  assert.deepEqual((await texts('#comparison tr:has(.name:text-is("parse")) td')).slice(1, 6),
    ['+30.0 ms', '20 → 20', '0%', '500 µs → 2.00 ms', '+300%']);
  assert.equal((await texts('#comparison .name')).at(-1), 'query');
});

test('names and arguments stay text', async () => {
  const name = '</script><!--<script><img src=x onerror=alert(1)>\u2028&amp;';
  writeTrace('<b>.json', [{ name, cat: name, ts: 0, dur: 5, args: { [name]: name, args: { by: [1] } } }]);
  await show('--by', 'args', '<b>.json');
  assert.equal(await page.locator('#spans .name').textContent(), name);
  assert.equal(await page.locator('.frame').last().textContent(), name);
  assert.deepEqual(await texts('h1'), ['<b>.json']);
  assert.equal(await page.locator('img, b').count(), 0);
});

test('a trace of many long names and deep stacks fits, and the page says what is left out', async () => {
  writeTrace('large.json', [
    ...Array.from({ length: 25_000 }, (_, i) => (
      { name: `${i}${'<'.repeat(200)}`, ts: 100 * i + 1, dur: 1 + i % 90, args: { text: '<'.repeat(200) } })),
    ...Array.from({ length: 1000 }, (_, i) => ({ name: 'walk', tid: 2, ts: i, dur: 1e5 - 2 * i })),
    { name: 'all of them', ts: 0, dur: 3e6 },
  ]);
  await show('--top', '1000', 'large.json');
  assert.match((await texts('#spans p.note'))[1], /^[\d,]+ rows left out/);
  assert.match((await texts('.caveats'))[0], /past the limit on groups/);
  await page.locator('#spans input').fill('walk');
  assert.deepEqual(await texts('#spans .name'), ['walk']);
  assert.equal(await page.locator('.frame:text-is("walk")').count(), 199);
});

test('an empty trace says so', async () => {
  writeTrace('empty.json', []);
  await show('empty.json');
  assert.deepEqual(await texts('main'), ['The trace has no events to report on.']);
});

/** The lowest contrast of any text with what is behind it, as WCAG computes it. */
function lowestContrast() {
  const channels = (/** @type {string} */ colour) => (colour.match(/[\d.]+/g) ?? []).map(Number);
  const luminance = (/** @type {string} */ colour) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => {
    const value = channels(colour)[i] / 255;
    return sum + weight * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  }, 0.05);
  /** @type {(element: Element) => string} */
  const behind = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return channels(colour)[3] === 0 && element.parentElement ? behind(element.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll('header *, nav *, main *')].filter(element => element.textContent)
    .map(element => luminance(getComputedStyle(element).color) / luminance(behind(element)));
  return Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)));
}

test('it is readable in light and in dark, and on a narrow screen', async () => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const backgrounds = [];
  await show('--compare', 'before.json', 't.json');
  for (const colorScheme of /** @type {const} */ (['light', 'dark'])) {
    await page.emulateMedia({ colorScheme });
    assert.ok(await page.evaluate(lowestContrast) >= 4.5, colorScheme);
    backgrounds.push(await background());
  }
  assert.notEqual(backgrounds[0], backgrounds[1]);
  await press('.banner button', 'Enter');
  assert.equal(await background(), backgrounds[0]);
  await page.setViewportSize({ width: 400, height: 800 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
});
