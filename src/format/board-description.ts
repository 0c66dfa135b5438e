/** What a board is and what its image holds, as plain data, and the rules that this must keep. */
import { OpenCLError } from '../../ffi/index.js';
import { describe, isCount, isRecord } from '../base/input.js';
import type { Parameter, Signature } from '../language/signature.js';

/** The addresses from `start` up to, but without, `end`. */
export interface AddressRange {
  readonly start: number;
  readonly end: number;
}

/** One of a board's global memories. Its range spans all of its banks. */
export interface GlobalMemory extends AddressRange {
  readonly name: string;
  readonly banks: readonly AddressRange[];
  /** Whether consecutive addresses alternate between the banks. */
  readonly interleaved?: boolean;
  /** What may be allocated in it. If it does not say, it is the device's. */
  readonly allocations?: readonly Allocation[];
  /** The number that a SYCL kernel's `buffer_location` gives it, if that is not its index. */
  readonly location?: number;
}

/** In the order of their bits in Intel's formats. */
export const allocations = ['host', 'shared', 'device'] as const;
type Allocation = (typeof allocations)[number];

/** In the order of their numbers in Intel's formats. */
export const addressSpaces = ['private', 'local', 'global', 'constant'] as const;
export const categories = ['value', 'memory', 'sampler'] as const;

export interface BoardParameter extends Parameter {
  readonly category: (typeof categories)[number];
  /** The bytes that the argument takes: for a pointer, those of the pointer. */
  readonly argumentSize: number;
  /** For a pipe that the host uses: its name in `hostPipes`, if that is not the parameter's. */
  readonly channel?: string;
}

export interface BoardKernel extends Signature {
  /** Those that the caller passes. */
  readonly parameters: readonly BoardParameter[];
  /** The names of those that the runtime passes, for `printf`. */
  readonly hiddenParameters?: readonly string[];
}

export interface HostPipe {
  readonly name: string;
  readonly direction: 'to-device' | 'to-host';
  /** The bytes of a packet. */
  readonly width?: number;
  /** The most packets that it can hold. */
  readonly depth?: number;
}

/** In the order of their numbers in Intel's formats. */
export const hostAccesses = ['read', 'write', 'read-write', 'none'] as const;

/** A variable that lives on the device, and that the host reaches by its name. */
export interface DeviceGlobal {
  readonly name: string;
  /** In bytes. */
  readonly size: number;
  readonly hostAccess: (typeof hostAccesses)[number];
}

/** A board, with the kernels and host pipes of the image that it holds, if any. */
export interface BoardDescription {
  readonly name: string;
  readonly memories: readonly GlobalMemory[];
  readonly kernels: readonly BoardKernel[];
  readonly hostPipes?: readonly HostPipe[];
  /** The pipes that the image declares, for `program.hostPipe`. */
  readonly namedPipes?: readonly HostPipe[];
  readonly globals?: readonly DeviceGlobal[];
}

const alignment = 1024;

type Fields = Readonly<Record<string, unknown>>;
/** Gives one line for each violation at or under `place`, which ends in a dot or is empty. */
type Rules = (fields: Fields, place: string) => string[];

function rule(holds: boolean, place: string, needs: string, value: unknown): string[] {
  return holds ? [] : [`${place} must be ${needs}, but is ${describe(value)}`];
}

function each(list: unknown, place: string, rules: Rules, atLeastOne = false): string[] {
  if (!Array.isArray(list)) return rule(false, place, 'an array', list);
  if (atLeastOne && list.length === 0) return [`${place} must have at least one entry`];
  return Array.from(list, (item: unknown, index) =>
    isRecord(item)
      ? rules(item as Fields, `${place}[${index}].`)
      : rule(false, `${place}[${index}]`, 'an object', item),
  ).flat();
}

const named: Rules = ({ name }, place) =>
  rule(typeof name === 'string' && name.trim() !== '', `${place}name`, 'a name', name);

function oneOf(known: readonly string[], value: unknown, place: string): string[] {
  return rule(known.includes(value as string), place, `one of ${known.join(', ')}`, value);
}

function address(value: unknown, place: string): string[] {
  const needs = `a multiple of ${alignment} below 2^53`;
  return rule(isCount(value) && value % alignment === 0, place, needs, value);
}

const range: Rules = ({ start, end }, place) => [
  ...address(start, `${place}start`),
  ...address(end, `${place}end`),
  ...(isCount(start) && isCount(end)
    ? rule(start <= end, `${place}end`, `at least the start, ${start}`, end)
    : []),
];

const memory: Rules = (fields, place) => [
  ...range(fields, place),
  ...each(fields.banks, `${place}banks`, range, true),
];

const parameter: Rules = ({ addressSpace, category, argumentSize: size }, place) => [
  ...oneOf(addressSpaces, addressSpace, `${place}addressSpace`),
  ...oneOf(categories, category, `${place}category`),
  ...(addressSpace === 'local'
    ? rule(size === 4 || size === 8, `${place}argumentSize`, '4 or 8 for a local pointer', size)
    : rule(isCount(size) && size > 0, `${place}argumentSize`, 'a whole number above 0', size)),
];

const kernel: Rules = (fields, place) => [
  ...named(fields, place),
  ...each(fields.parameters, `${place}parameters`, parameter),
];

/**
 * Every rule that a board description breaks, each with its place, such as
 * `memories[0].banks must have at least one entry`. A valid description gives none.
 */
export function validateBoard(description: unknown): string[] {
  if (!isRecord(description)) return rule(false, 'A description', 'an object', description);
  const fields = description as Fields;
  return [
    ...named(fields, ''),
    ...each(fields.memories, 'memories', memory, true),
    ...each(fields.kernels, 'kernels', kernel),
  ];
}

/** `subject` says where the description is from, as in "The board description in a.xml". */
export function checkBoard(description: unknown, subject: string): BoardDescription {
  const violations = validateBoard(description);
  if (violations.length === 0) return description as BoardDescription;
  throw new OpenCLError(
    'CL_INVALID_VALUE',
    [`${subject} is not valid. Correct these:`, ...violations].join('\n  '),
  );
}

/** The memory that spans these banks. */
export function memoryOf(name: string, banks: readonly AddressRange[]): GlobalMemory {
  const start = banks.reduce((least, bank) => Math.min(least, bank.start), banks[0]?.start ?? 0);
  return { name, start, end: banks.reduce((most, bank) => Math.max(most, bank.end), 0), banks };
}
