import t from 'tap';
import { Source } from '../../src/files/source.js';
import { objects, parse, SAVED } from './helpers.js';

const HEAD = 'apiVersion: v1\nkind: Thing\n';
const thing = (name: string) => ({ apiVersion: 'v1', kind: 'Thing', metadata: { name } });
const yaml = (name: string) => `${HEAD}metadata:\n  name: ${name}\n`;
const json = (value: unknown) => JSON.stringify(value, null, '\t');
const valueOf = (text: string) => objects(`${HEAD}v: ${text}\n`)[0].v;

t.test('encodings and line ends', async (t) => {
  for (const [name, save] of Object.entries(SAVED)) {
    const file = save(`# café\n${yaml('a')}---\n${yaml('é')}`);
    t.strictSame(objects(file), [thing('a'), thing('é')], name);
    t.equal(parse(file).manifests[1]?.lineOf('metadata.name'), 10, `${name}: line`);
    t.strictSame(objects(save(json(thing('a')))), [thing('a')], `${name}: JSON`);
  }
});

t.test('lines are counted alike all through a long file, in any order', async (t) => {
  for (const lineBreak of ['\n', '\r\n', '\r']) {
    // Lines of three characters, so that a break falls on each side of any boundary.
    const line = lineBreak.length === 2 ? `x${lineBreak}` : `xx${lineBreak}`;
    const source = new Source('long.yaml', Buffer.from(line.repeat(3000)));
    const offsets = Array.from({ length: 9000 }, (_, index) => (index * 4001) % 9000);
    const wrong = offsets.filter((offset) => source.lineAt(offset) !== 1 + Math.floor(offset / 3));
    t.strictSame(wrong, [], JSON.stringify(lineBreak));
  }
});

t.test('a legacy code page reads as it does for kubectl', async (t) => {
  t.strictSame(objects(Buffer.from(`# café\n${yaml('aé')}`, 'latin1')), [thing('a\uFFFD')]);
});

t.test('containers', async (t) => {
  const [a, b] = [thing('a'), thing('b')];
  const bare = [{ metadata: a.metadata }, { metadata: b.metadata }];
  for (const [name, text] of Object.entries({
    'empty documents': `---\n# none\n---\n${yaml('a')}--- # next\n---\nnull\n---\n${yaml('b')}---`,
    'directives and end marks': `%YAML 1.1\n---\n${yaml('a')}...\n---\n${yaml('b')}...\n`,
    'files joined with their marks': `\uFEFF${yaml('a')}---\n\uFEFF${yaml('b')}`,
    'JSON files joined with their marks': [a, b].map((each) => `\uFEFF${json(each)}\r\n`).join(''),
    'JSON between dashes': `${json(a)}\n---\n${json(b)}`,
    'concatenated JSON': `${json(a)}\n${JSON.stringify(b)}\n`,
    'a JSON array': json([a, b]),
    List: json({
      apiVersion: 'v1',
      kind: 'List',
      items: [a, { apiVersion: 'v1', kind: 'List', items: [b] }],
    }),
    'a typed list': json({ apiVersion: 'v1', kind: 'ThingList', items: bare }),
    'a values file in between': `${yaml('a')}---\nreplicas: 2\n---\n${yaml('b')}`,
  })) {
    t.same(objects(text), [a, b], name);
  }
  t.equal(objects(`${json({ ...a, text: '}"\\' })}${json(b)}`).length, 2, 'braces in JSON strings');
  t.equal(objects('apiVersion: x/v1\nkind: AllowList\nspec: {}').length, 1, 'a kind that only ends in List');
  t.same(objects('apiVersion: v1\nkind: List\nitems:\n'), []);
});

// Each expected value is what kubectl 1.34 prints for the text.
t.test('scalars, keys and merges as kubectl reads them', async (t) => {
  for (const [text, expected] of [
    ['[y, Y, yes, YES, on, Off, n, yEs]', [true, true, true, true, true, false, false, 'yEs']],
    ['[~, Null, NULL, nULL]', [null, null, null, 'nULL']],
    ['[010, 0o17, 08, 0_8, 0x1F, 0X1f, -0b11, 1_000, +1, -0]', [8, 15, 8, 8, 31, 31, -3, 1000, 1, 0]],
    ['[1e3, 1., .5, -.5e1, 09.5]', [1000, 1, 0.5, -5, 9.5]],
    [
      '[_1, 0x, 1e, 1e999, ._5, 0x1p2, ., =, <<]',
      ['_1', '0x', '1e', '1e999', '._5', '0x1p2', '.', '=', '<<'],
    ],
    ['[1:30, 2001-01-01, 2001-01-01T00:00:00Z]', ['1:30', '2001-01-01', '2001-01-01T00:00:00Z']],
    ['["yes", \'010\', !!str 1, !!int "2", !x 3, !!binary aGk=]', ['yes', '010', '1', 2, '3', 'hi']],
    ['!x {a: 1}', { a: 1 }],
    ['{yes: 1, 010: 2, 1.50: 3}', { true: 1, 8: 2, 1.5: 3 }],
    ['{a: {x: 1}, a: {z: 2}}', { a: { z: 2 } }],
    ['{a: 1, <<: {a: 2, b: 2}, b: 1}', { a: 2, b: 1 }],
    ['{<<: [{a: 1}, {a: 2}], <<: {c: 1}}', { a: 1, c: 1 }],
    ['{"<<": {a: 1}}', { '<<': { a: 1 } }],
    ['[&a {x: 1}, *a, {<<: *a, z: 2}]', [{ x: 1 }, { x: 1 }, { x: 1, z: 2 }]],
    ['\n  a: [\n"x"\n]\n  b: "c\nd"', { a: ['x'], b: 'c d' }],
    ['["{{ .x }}", \'{{ y }}\']', ['{{ .x }}', '{{ y }}']],
    ['a {{ b }}', 'a {{ b }}'],
    ['|\n  {{ range . }}\n  ---\n', '{{ range . }}\n---\n'],
  ] as const) {
    t.strictSame(valueOf(text), expected, JSON.stringify(text));
  }
  t.same(Object.keys(valueOf('&a {__proto__: {x: 1}}')), ['__proto__'], '__proto__ is a key like any other');
});

t.test('lines', async (t) => {
  const [, second] = parse(`apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Thing}
# a comment
- apiVersion: v1
  kind: Thing
  labels:
    a: b
    a.b/c: d
  list:
  - one
  - key: |
      text
    other: 1
`).manifests;
  for (const [field, line] of [
    [undefined, 6],
    ['labels.a.b/c', 10],
    ['labels.missing', 8],
    ['list[1].other', 15],
    ['list[7]', 11],
  ] as const) {
    t.equal(second?.lineOf(field), line, field);
  }
  t.equal(
    parse(`${json(thing('a'))}\n${json(thing('b'))}`).manifests[1]?.lineOf('metadata.name'),
    12,
    'JSON',
  );
});

t.test('bad input names the file, the line and the cause', async (t) => {
  const bomb = [...'abcdefghijkl']
    .map((name, index, all) => `${name}: &${name} [${Array(9).fill(index ? `*${all[index - 1]}` : 'x')}]`)
    .join('\n');
  const mergeBomb = Array.from(
    { length: 40 },
    (_, i) => `a${i}: &a${i} ${i ? `{<<: [*a${i - 1}, *a${i - 1}]}` : '{x: 1}'}`,
  ).join('\n');
  for (const [content, message] of [
    [`${yaml('a')}---\n${HEAD}a: b: c\n`, /^a.yaml:8: not valid YAML/],
    [`${HEAD}a:\n\tb: 1\n`, /^a.yaml:4: not valid YAML: tab/],
    [`${HEAD}a: *nothing\n`, /^a.yaml:3: .*alias "nothing"/],
    ['{\n"a": 1\n"b": 2\n}', /^a.yaml:3: not valid JSON/],
    [`${HEAD}metadata:\n  name: {{ .Release.Name }}\n`, /^a.yaml:4: .*unrendered template/],
    [`${HEAD}metadata:\n  name: {{ include "a" . }}-b\n`, /^a.yaml:4: .*unrendered template/],
    [`{{- if .Values.on }}\n${yaml('a')}{{- end }}\n`, /^a.yaml:1: .*unrendered template/],
    [`${HEAD}labels:\n  a: b\n  {{- toYaml . | nindent 2 }}\nc: d\n`, /^a.yaml:5: .*unrendered template/],
    [`${HEAD}a: "{{ fine }}"\nb: c: d\n`, /^a.yaml:4: not valid YAML/],
    [`\`\`\`yaml\n${yaml('a')}\`\`\`\n`, /^a.yaml:1: .*Markdown fence/],
    [`${HEAD}<<<<<<< HEAD\na: 1\n=======\n`, /^a.yaml:3: .*merge conflict/],
    ['apiVersion:\u00a0v1\nkind: Thing\n', /^a.yaml:1: .*no-break space/],
    [`// note\n${json(thing('a'))}`, /^a.yaml:1: neither JSON nor YAML has/],
    [bomb, /^a.yaml:\d+: aliases expand/],
    [mergeBomb, /^a.yaml:\d+: aliases expand/],
    [`${HEAD}a: &a [*a]\n`, /^a.yaml:3: aliases nest without end/],
    [`a: ${'['.repeat(50_000)}`, /^a.yaml:1: not valid YAML/],
    [`${HEAD}a: .inf\n`, /^a.yaml:3: .*no JSON form/],
    [`${HEAD}a:\n  <<: 1\n`, /^a.yaml:3: `<<` needs a map/],
    ['\napiVersion: apps/v1\nmetadata: {name: a}\n', /^a.yaml:2: kind: is required/],
    ['kind: Deployment\nmetadata: {name: a}\n', /^a.yaml:1: Deployment a: apiVersion: is required/],
    ['apiVersion: v1\nkind: List\nitems:\n- 3\n', /^a.yaml:4: not a Kubernetes object/],
    [Buffer.from(yaml('a'), 'utf16le'), /^a.yaml: not a text file; .* with a byte-order mark/],
    [Buffer.of(0x89, 0x50, 0x4e, 0x47, 0, 0), /^a.yaml: not a text file/],
    [Buffer.of(0x1f, 0x8b, 8, 0, 0, 0), /^a.yaml: is an archive; unpack it/],
    [Buffer.from('PK\x03\x04\0\0'), /^a.yaml: is an archive; unpack it/],
    [Buffer.from(`${'dump/'.padEnd(257, '\0')}ustar\0`), /^a.yaml: is an archive; unpack it/],
  ] as const) {
    t.throws(() => parse(content), { name: 'InputError', message }, String(message));
  }
});

t.test('a list with a slip in its kind is not passed over', async (t) => {
  for (const kind of ['LIST', 'list', 'List.']) {
    t.throws(() => objects(json({ apiVersion: 'v1', kind, items: [thing('a')] })), /:3: .*did you mean List/);
  }
});
