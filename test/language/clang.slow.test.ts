import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readProgram, Source } from '../../src/language/reader/index.js';
import { needs } from '../support/prerequisites.js';

needs('clang 15');

const objects = ['A', 'B', 'C'];
/** Each takes as many arguments as its name has letters, and `V` any number. */
const functions = { F: 'x', G: 'x', HH: 'x, y', V: '...' };
const joined = (arbitrary, size) =>
  fc.array(arbitrary, { maxLength: size }).map((parts) => parts.join(' '));

function text(parameters) {
  const word = fc.constantFrom(...objects, ...parameters, 'n', '1', '+', '"s\\n"');
  const name = fc.constantFrom('A', 'n', 'F');
  const operators = parameters.map((parameter) => fc.constant(`#${parameter}`));
  return fc.letrec((tie) => ({
    list: joined(tie('item'), 3),
    item: fc.oneof(
      { maxDepth: 3 },
      word,
      ...operators,
      fc.tuple(name, fc.constantFrom('1', 'B')).map(([a, b]) => `JOIN(${a}, ${b})`),
      fc.constantFrom('F', 'G'),
      fc
        .tuple(fc.constantFrom('F', 'G', 'V', 'QUOTE', ''), tie('list'))
        .map(([f, a]) => `${f}(${a})`),
      fc.tuple(tie('list'), tie('list')).map(([a, b]) => `HH(${a},${b})`),
    ),
  })).list;
}

const { condition } = fc.letrec((tie) => ({
  condition: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      '0',
      '1',
      '3',
      '-2',
      '2u',
      '0x10',
      "'a'",
      'NONE',
      'defined A',
      'defined(F)',
      '!defined B',
    ),
    fc
      .tuple(
        tie('condition'),
        fc.constantFrom(...'+ - * < >= == != & | ^ && ||'.split(' ')),
        tie('condition'),
      )
      .map((parts) => parts.join(' ')),
    fc
      .tuple(tie('condition'), tie('condition'), tie('condition'))
      .map(([a, b, c]) => `(${a} ? ${b} : ~(${c}))`),
  ),
}));

const { lines } = fc.letrec((tie) => ({
  lines: fc.array(tie('line'), { minLength: 3, maxLength: 10 }).map((parts) => parts.join('\n')),
  line: fc.oneof(
    { maxDepth: 2 },
    text([]).map((code) => `${code};`),
    fc
      .tuple(fc.constantFrom(...objects), text([]))
      .map(([name, body]) => `#define ${name} ${body}`),
    ...Object.entries(functions).map(([name, list]) =>
      text(list.replace('...', '__VA_ARGS__').split(', ')).map(
        (body) => `#define ${name}(${list}) ${body}`,
      ),
    ),
    fc.constantFrom(...objects, 'F').map((name) => `#undef ${name}`),
    fc
      .tuple(condition, tie('lines'), condition, tie('lines'))
      .map(([a, first, b, second]) => `#if ${a}\n${first}\n#elif ${b}\n${second}\n#endif`),
  ),
}));

test("gives clang's tokens for random programs", async () => {
  const start = [
    ...[...objects, ...Object.keys(functions)].map((name) => `#undef ${name}`),
    '#define JOIN(a, b) a ## b\n#define QUOTE(a) QUOTED(a)\n#define QUOTED(a) #a',
  ].join('\n');
  const ending = '\nA F(B) G(F)(1) HH(A, C) V(A + G(2));\n';
  const programs = fc
    .sample(lines, { seed: 1, numRuns: 600 })
    .map((body) => `${start}\n${body}${ending}`);
  const input = programs.join('NEXT_PROGRAM\n');
  const output = execFileSync('clang-15', '-x cl -cl-no-stdinc -E -P -w -'.split(' '), {
    input,
    encoding: 'utf8',
  });
  const texts = (tokens) => Array.from(tokens, ({ text }) => text);
  for (const [index, expected] of output.split('NEXT_PROGRAM').entries()) {
    const source = programs[index];
    const { tokens } = await readProgram({ source, defines: [], flags: [], includePaths: [] });
    expect(texts(tokens).join(' '), source).toBe(texts(new Source(expected).tokens()).join(' '));
  }
});
