import { readFile } from 'node:fs/promises';
import { Command } from 'commander';
import prettyBytes from 'pretty-bytes';
import {
  inspectBinary,
  parseBoardDescription,
  type BinaryDescription,
  type BinaryKernel,
  type BoardDescription,
  type BoardKernel,
  type GlobalMemory,
  type Parameter,
} from '../index.js';

type Description = Partial<Omit<BinaryDescription, 'kernels'> & Pick<BoardDescription, 'name'>> & {
  readonly kernels: readonly (BinaryKernel | BoardKernel)[];
};

const labels = {
  format: 'Format',
  version: 'Version',
  name: 'Board',
  board: 'Board',
  hash: 'Hash',
  compilerVersion: 'Compiler',
  options: 'Options',
  target: 'Target',
} as const;

function memoryText({ name, start, end, banks }: GlobalMemory): string {
  const size = prettyBytes(end - start, { binary: true });
  const count = `${banks.length} bank${banks.length === 1 ? '' : 's'}`;
  return `${name} (${size} at 0x${start.toString(16)}, ${count})`.trim();
}

function parameterText({ addressSpace, readOnly, typeName, name }: Parameter): string {
  if (addressSpace === 'private') return `${typeName || '?'} ${name}`.trim();
  const qualifier = readOnly && addressSpace === 'global' ? ' const' : '';
  return `${addressSpace}${qualifier} ${typeName || '?'} *${name}`;
}

function kernelText(kernel: BoardKernel | BinaryKernel): string {
  const { name, parameters, hiddenParameters = [] } = kernel;
  if ('parametersUnknown' in kernel) return name;
  const hidden = hiddenParameters.length > 0 ? `  hidden: ${hiddenParameters.join(', ')}` : '';
  return `${name}(${parameters.map(parameterText).join(', ')})${hidden}`;
}

function rowsOf(description: Description): (readonly [label: string, text?: string])[] {
  const { memories = [], images = [], kernels, constants = [], imports = [] } = description;
  return [
    ...Object.entries(labels).map(
      ([key, label]) => [label, description[key as keyof typeof labels]] as const,
    ),
    ...memories.map((memory) => ['Memory', memoryText(memory)] as const),
    ...images.map(({ name, format }) => ['Image', `${name} (${format})`] as const),
    ...kernels.map((kernel) => ['Kernel', kernelText(kernel)] as const),
    ...constants.map(({ type, name, id }) => ['Constant', `${type} ${name} (id ${id})`] as const),
    ...imports.map((name) => ['Import', name] as const),
  ];
}

/** XML or a number, after any byte-order mark and space. No binary starts so. */
function isBoardDescription(bytes: Buffer): boolean {
  return /^[\xef\xbb\xbf\xfe\xff\s\0]*(<|\d\0?\d\0?\s)/.test(bytes.toString('latin1', 0, 256));
}

async function inspect(file: string, { json }: { readonly json?: boolean }): Promise<void> {
  const bytes = await readFile(file);
  const description = isBoardDescription(bytes)
    ? parseBoardDescription(bytes, file)
    : inspectBinary(bytes);
  if (json) {
    console.log(JSON.stringify(description, null, 2));
    return;
  }
  for (const [label, text] of rowsOf(description)) {
    // The text is the file's, and must not steer the terminal.
    if (text) console.log(label.padEnd(10) + text.replace(/\p{Cc}/gu, '\ufffd'));
  }
}

export function inspectCommand(): Command {
  return new Command('inspect')
    .description('describe a binary or a board: its format, board, memories and kernels')
    .argument(
      '<file>',
      ".aocx, .aocr, SPIR-V, LLVM bitcode, PTX, PoCL's or clhost's binary, a bundle, or a board description",
    )
    .option('--json', 'print everything that is known, as JSON')
    .action(inspect);
}
