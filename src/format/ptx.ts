/** PTX, the text that NVIDIA's driver gives out as a binary. */
import { withoutComments } from '../language/reader/tokens.js';
import type { Parameter, Signature } from '../language/signature.js';
import { Unreadable } from './unreadable.js';

const maxSize = 256 * 1024 * 1024;
const header = /^\s*\.version\s+(\d+\.\d+)\s+\.target\s+(\w+)/;
const addressSpaces = new Map<string | undefined, Parameter['addressSpace']>([
  ['global', 'global'],
  ['const', 'constant'],
  ['shared', 'local'],
]);

export function isPtx(bytes: Buffer): boolean {
  return header.test(withoutComments(bytes.toString('utf8', 0, 64 * 1024)));
}

/** A declaration has neither the name nor the type that the source gave the parameter. */
function parameterOf(declaration: string): Parameter {
  const addressSpace = addressSpaces.get(/\.ptr\s*\.(\w+)/.exec(declaration)?.[1]) ?? 'private';
  return { name: '', addressSpace, typeName: '', readOnly: addressSpace === 'constant' };
}

export function readPtx(bytes: Buffer): {
  version?: string;
  target?: string;
  kernels: Signature[];
} {
  if (bytes.length > maxSize) throw new Unreadable('is over the limit of 256 MiB');
  const text = withoutComments(bytes.toString()).replace(/"[^"\n]*"/g, '""');
  const [, version, target] = header.exec(text) ?? [];
  let depth = 0;
  for (const [bracket] of text.matchAll(/[(){}]/g)) depth += '({'.includes(bracket) ? 1 : -1;
  const kernels = Array.from(
    text.matchAll(/\.entry\s+([\w$%]+)\s*(?:\(([^()]*)\))?/g),
    ([, name = '', list = '']) => ({
      name,
      parameters: list.split('.param').slice(1).map(parameterOf),
    }),
  );
  if (depth !== 0 || text.lastIndexOf('.entry') > text.lastIndexOf('}'))
    throw new Unreadable('is cut short or damaged: a function has no end');
  return { version, target, kernels };
}
