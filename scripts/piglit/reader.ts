/**
 * `npm run piglit:reader`: the reader of OpenCL C on all of piglit's programs, with no driver. Its
 * tokens must be those of `clang -E`, and no launch in their headers may be refused unless it overruns.
 */
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { readCompileOptions } from '../../src/build/program/options.js';
import { overrunCheck } from '../../src/language/bounds/overruns.js';
import { readProgram, Source, type Token } from '../../src/language/reader/index.js';
import type { Signature } from '../../src/language/signature.js';
import type { CompileRequest } from '../../src/language/toolchain.js';
import { inCheckout } from '../setup/checkout.js';
import { signaturesIn } from './described.js';
import { parseHeader, type Case } from './header.js';
import { providePiglit } from './package.js';

/** Whether some choice among the forks gives `expected`. */
function canGive(tokens: readonly Token[], expected: readonly string[]): boolean {
  const forks: { before: number[]; ends: number[] }[] = [];
  let positions = [0];
  for (const { kind, text } of tokens) {
    const fork = forks.at(-1);
    if (kind === 'fork') forks.push({ before: positions, ends: [] });
    else if (fork && (kind === 'or' || kind === 'join')) {
      fork.ends.push(...positions);
      positions = kind === 'or' ? fork.before : [...new Set(forks.pop()?.ends)];
    } else positions = positions.filter((at) => expected[at] === text).map((at) => at + 1);
  }
  return positions.includes(expected.length);
}

/** Undefined if clang refuses the program. Its own header is left out, as the reader knows none. */
function clangTokens({ source, words, includePaths }: CompileRequest): string[] | undefined {
  const flags = '-x cl -target spir64 -cl-no-stdinc -E -P -w -'.split(' ');
  const all = [...flags, ...words, ...includePaths.map((path) => `-I${path}`)];
  const { status, stdout } = spawnSync('clang-15', all, {
    input: source,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  const tokens = new Source(stdout.replace(/^\s*#pragma.*/gm, '')).tokens();
  return status === 0 ? Array.from(tokens, ({ text }) => text) : undefined;
}

/** piglit's tester rounds no size, but a few headers give less than one element of the kernel's type. */
function refusalOf(signature: Signature, { range, inputs, outputs }: Case): string | undefined {
  const args = signature.parameters.map((): unknown => ({}));
  for (const given of [...outputs, ...inputs]) {
    if (!('data' in given)) continue;
    const { kind, index, type, length, data } = given;
    const { size = 1 } = signature.parameters[index] ?? {};
    const bytes = length * type.stride * type.array.BYTES_PER_ELEMENT;
    const scalar =
      ArrayBuffer.isView(data) && type.name === signature.parameters[index]?.resolvedType;
    args[index] =
      kind === 'value' ? (scalar ? data[0] : {}) : { size: Math.ceil(bytes / size) * size };
  }
  try {
    overrunCheck(signature, 64)?.(
      range as Parameters<NonNullable<ReturnType<typeof overrunCheck>>>[0],
      args,
    );
    return undefined;
  } catch (error) {
    return String(error);
  }
}

/** These cases launch more work-items than their buffers have elements, with no guard. */
const overrunning = new Set(['v_bswap_v2u16', 'v_clz_u16', 'v_firstbit_u16']);

const root = providePiglit(inCheckout('.cache/piglit'));
const files = readdirSync(root, { recursive: true, encoding: 'utf8' })
  .filter((name) => /\.(cl|program_test)$/.test(name))
  .map((name) => join(root, name));
const counts = { programs: 0, compared: 0, launches: 0, 'launches with known accesses': 0 };
const faults: string[] = [];
for (const file of files) {
  const text = readFileSync(file, 'utf8');
  // A few build tests have their source inside the header.
  const [, inline] = text.split('[program source]');
  const header =
    /\[config\]/.test(text) && !inline
      ? parseHeader(text.replace(/^\s*\w+:\s*(#.*)?$/gm, ''), file)
      : undefined;
  const source = header?.sourceFile
    ? readFileSync(join(dirname(file), header.sourceFile), 'utf8')
    : (inline ?? text);
  const options = readCompileOptions(
    { flags: header?.flags, includePaths: [dirname(file), root] },
    file,
  );
  const request = { ...options, source };
  const [reading, expected] = [await readProgram(request), clangTokens(request)];
  const fault = (problem: string): number => faults.push(`${relative(root, file)}: ${problem}`);
  counts.programs++;
  if (!expected) continue;
  counts.compared++;
  if (!reading.tokens || !canGive(reading.tokens, expected)) fault("its tokens are not clang's");
  const signatures = signaturesIn(reading);
  for (const test of header?.cases ?? []) {
    const signature = signatures.get(test.kernel);
    const refusal = signature && refusalOf(signature, test);
    counts.launches++;
    if (signature?.facts?.accesses) counts['launches with known accesses']++;
    if (!!refusal !== overrunning.has(test.name))
      fault(`${test.name}: ${refusal ?? 'it was not refused'}`);
  }
}
console.table(counts);
for (const fault of faults) console.log(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
