/** Writes the registry's integer constants and status codes as TypeScript. */
import type { Constant, Registry } from './registry.js';

function evaluate(expression: string, known: ReadonlyMap<string, bigint>): bigint {
  const bare = expression.replace(/\(cl_\w+\)|[()\s]/g, '');
  if (bare === 'SIZE_MAX') return 2n ** 64n - 1n;
  const [, left, operator, right] = /^(\w+)(<<|-)(\w+)$/.exec(bare) ?? [];
  if (!left || !right) return known.get(bare) ?? BigInt(bare);
  return operator === '<<' ? BigInt(left) << BigInt(right) : BigInt(left) - BigInt(right);
}

/** Leaves out the limits and mathematical constants of cl_platform.h, which JavaScript has. */
function apiConstants({ constants }: Registry): Constant[] {
  return constants.filter(({ group }) => group !== 'Constants');
}

export function constantValues(registry: Registry): Map<string, bigint> {
  const values = new Map<string, bigint>();
  for (const { name, expression } of apiConstants(registry)) {
    values.set(name, evaluate(expression, values));
  }
  return values;
}

function literal(value: bigint): string {
  if (value < 256n) return String(value);
  return `0x${value.toString(16)}${value > Number.MAX_SAFE_INTEGER ? 'n' : ''}`;
}

export function constantsModule(registry: Registry): string {
  const constants = [...constantValues(registry)]
    .filter(([name]) => name.startsWith('CL_'))
    .map(([name, value]) => `'${name.slice('CL_'.length)}': ${literal(value)},`);
  const statuses = apiConstants(registry)
    .filter(({ group }) => group.startsWith('ErrorCodes'))
    .map(({ name, expression }) => `${name}: ${expression},`);
  return `
    /** Every integer constant of the API, named without its \`CL_\`. */
    export const CL = {\n${constants.join('\n')}\n} as const;

    export const statuses = {\n${statuses.join('\n')}\n} as const;`;
}
