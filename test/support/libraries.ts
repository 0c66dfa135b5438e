import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createContext } from 'clhost';
import { quote } from 'shlex';
import { root, runNode } from './child.js';

/** A program whose one kernel gives out the value of an expression. */
export const giving = (expression, head = '') =>
  `${head}\nkernel void f(global int *o) { o[0] = ${expression}; }\n`;

/** Builds in a context of its own and runs the kernel. A source that ends in `.cl` is a path. */
export async function buildAndRun(settings, source, options?) {
  const context = await createContext(settings);
  try {
    const program = await context[source.endsWith('.cl') ? 'buildFile' : 'build'](source, options);
    const out = context.allocate(Int32Array, 1);
    program.kernels.f({ global: 1 }, out);
    return [program.origin, (await out.read())[0]];
  } finally {
    await context.close();
  }
}

/** The same as the text of a module, which prints its result. */
export const buildAndRunScript = (...args) => `
  import { createContext } from 'clhost';
  const [settings, source, options] = ${JSON.stringify(args)};
  const context = await createContext(settings);
  const program = await context[source.endsWith('.cl') ? 'buildFile' : 'build'](source, options);
  const out = context.allocate(Int32Array, 1);
  program.kernels.f({ global: 1 }, out);
  console.log(JSON.stringify([program.origin, (await out.read())[0]]));`;

export const entriesIn = (library) =>
  readdirSync(library, { recursive: true })
    .filter((path) => /^([^/\\]+[/\\]){3}kernels\.cl$/.test(path))
    .map((path) => join(library, dirname(path)));

export const cli = (args, options?) =>
  runNode([join(root, 'dist/src/cli/main.js'), ...args], options);

export async function nativeBinary(source) {
  const context = await createContext();
  const [binary] = await (await context.build(source)).binaries({ native: true });
  await context.close();
  return binary;
}

/** A compiler that appends its folder and arguments to `calls`, a line of JSON each, then runs `rest`. */
export function recorder(calls, rest) {
  const note = `fs.appendFileSync(process.argv[1], JSON.stringify([process.cwd(), ...process.argv.slice(2)]) + '\\n')`;
  return `${rest} && ${['node', '-e', note, '--', calls].map(quote).join(' ')}`;
}

export const recorded = (calls) =>
  readFileSync(calls, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** A little-endian ELF32 file with these sections, and its section table at the end as Intel has it. */
export function elf(sections) {
  const names = ['', '.shstrtab', ...Object.keys(sections)];
  const bodies = ['', `${names.join('\0')}\0`, ...Object.values(sections)].map((body) =>
    Buffer.from(body),
  );
  const [header, table] = [Buffer.alloc(52), Buffer.alloc(40 * names.length)];
  let [nameAt, bodyAt] = [0, header.length];
  names.forEach((name, index) => {
    [nameAt, 1, 0, 0, bodyAt, bodies[index].length].forEach((value, field) =>
      table.writeUInt32LE(value, index * 40 + field * 4),
    );
    nameAt += name.length + 1;
    bodyAt += bodies[index].length;
  });
  header.write('\x7fELF\x01\x01\x01', 'latin1');
  header.writeUInt32LE(bodyAt, 32);
  [40, names.length, 1].forEach((value, field) => header.writeUInt16LE(value, 46 + field * 2));
  return Buffer.concat([header, ...bodies, table]);
}

/** How Intel's compiler describes `f(global int *o)` if it calls printf. */
export const argumentInfo = `<?xml version="1.0"?>\r
<board name="b"><kernel name="f" num_args="2" >\r
<argument index="0" name="o" opencl_access_type="2" type_qualifier="0" type_name="int*" ></argument>\r
<argument index="1" name="llvm_fpga_printf_buffer_start" opencl_access_type="0" type_name="" ></argument>\r
</kernel></board>`;
