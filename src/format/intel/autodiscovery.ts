/**
 * The autodiscovery string, in which an image describes its board and kernels: fields between
 * spaces. A group of fields is preceded by their number, so that later versions can add to its end.
 */
import { describe } from '../../base/input.js';
import { allocations, categories, hostAccesses, memoryOf } from '../board-description.js';
import type {
  BoardDescription,
  BoardKernel,
  BoardParameter,
  DeviceGlobal,
  GlobalMemory,
  HostPipe,
} from '../board-description.js';
import { Unreadable } from '../unreadable.js';
import { decoded, intelParameter, isHidden, printfParameters, qualifierBits } from './parameter.js';

const version = 23;

/** What a driver would say of a kernel's work-groups. */
export interface GroupLimits {
  readonly requiredLocal: readonly number[] | undefined;
  readonly largestGroup: number;
  /** What the kernel itself takes. */
  readonly localBytes: number;
}

export interface Autodiscovery {
  /** Not yet validated. */
  readonly description: BoardDescription;
  /** By kernel. */
  readonly limits: ReadonlyMap<string, GroupLimits>;
}

class Fields {
  readonly #pattern = /\S+/g;
  #taken = 0;
  /** The last field of the innermost group. */
  #end = Infinity;

  constructor(private readonly text: string) {}

  get hasMore(): boolean {
    return this.#taken < this.#end;
  }

  word(what: string): string {
    const word = this.#pattern.exec(this.text)?.[0];
    this.#taken++;
    if (word === undefined) throw new Unreadable(`ends before field ${this.#taken}, ${what}`);
    return word;
  }

  number(what: string): number {
    const word = this.word(what);
    if (/^\d{1,20}$/.test(word)) return Number(word);
    throw new Unreadable(`has ${describe(word)} in field ${this.#taken}, where ${what} should be`);
  }

  skip(count: number, what: string): void {
    for (let index = 0; index < count; index++) this.word(what);
  }

  /** Skips the fields that `read` does not know. Like Intel's runtime, it allows a size that is too small. */
  group<Item>(size: number, what: string, read: () => Item): Item {
    const outer = this.#end;
    this.#end = this.#taken + size;
    const item = read();
    this.skip(this.#end - this.#taken, `the rest of ${what}`);
    this.#end = outer;
    return item;
  }

  /** `read` takes a field or fails, so that a damaged count costs no more than the text's length. */
  repeat<Item>(count: number, read: () => Item): Item[] {
    const items: Item[] = [];
    while (items.length < count) items.push(read());
    return items;
  }

  /** A count, then groups that each have their own size. */
  list<Item>(what: string, read: () => Item): Item[] {
    return this.repeat(this.number(`the number of ${what}`), () =>
      this.group(this.number(`the size of one of the ${what}`), `one of the ${what}`, read),
    );
  }

  /** One size, then groups that all have it. */
  table<Item>(what: string, count: number, read: () => Item): Item[] {
    const size = this.number(`the size of each of the ${what}`);
    return this.repeat(count, () => this.group(size, `one of the ${what}`, read));
  }
}

function readMemory(fields: Fields): GlobalMemory {
  const name = fields.word("a memory's name");
  fields.number("a memory's type");
  const count = fields.number('the number of banks');
  if (count > 1) fields.number("a memory's configuration address");
  const interleaved = count > 1 && fields.number('whether banks are interleaved') !== 0;
  const banks = fields.table('banks', count, () => ({
    start: fields.number("a bank's start"),
    end: fields.number("a bank's end"),
  }));
  const bits = fields.hasMore ? fields.number("a memory's kinds of allocation") : 0;
  if (fields.hasMore) fields.word("a memory's primary interface");
  const peers = fields.hasMore ? Number(fields.word("the number of a memory's peers")) : 0;
  for (let index = 0; index < peers && fields.hasMore; index++) fields.word("a memory's peer");
  const location = fields.hasMore ? fields.word("a memory's id") : '-';
  return {
    ...memoryOf(name, banks),
    ...(/^\d+$/.test(location) && { location: Number(location) }),
    interleaved,
    allocations: allocations.filter((_, bit) => bits & (1 << bit)),
  };
}

function readHostPipe(fields: Fields): HostPipe {
  const name = fields.word("a host pipe's name");
  const direction = fields.number("a host pipe's direction") ? 'to-device' : 'to-host';
  fields.number("a host pipe's other direction");
  const [width, depth] = [
    fields.number("a host pipe's width"),
    fields.number("a host pipe's depth"),
  ];
  return { name, direction, width, depth };
}

function readNamedPipe(fields: Fields): HostPipe {
  const name = fields.word("a named pipe's name");
  fields.skip(3, "a named pipe's place");
  const direction = fields.number("a named pipe's direction") ? 'to-host' : 'to-device';
  fields.number("a named pipe's other direction");
  const width = fields.number("a named pipe's width");
  return { name, direction, width, depth: fields.number("a named pipe's depth") };
}

function readGlobal(fields: Fields): DeviceGlobal {
  const name = fields.word("a device global's name");
  if (fields.hasMore) fields.word("a device global's address");
  const size = fields.hasMore ? fields.number("a device global's size") : 0;
  const access = fields.hasMore ? fields.number("a device global's access") : 2;
  return { name, size, hostAccess: hostAccesses[access] ?? 'none' };
}

/** Later compilers have added these to the end of the board's fields. */
function readDeclarations(fields: Fields): Pick<BoardDescription, 'globals' | 'namedPipes'> {
  const table = <Item>(what: string, read: (fields: Fields) => Item): Item[] =>
    fields.hasMore
      ? fields.table(what, fields.number(`the number of ${what}`), () => read(fields))
      : [];
  const globals = table('device globals', readGlobal);
  if (fields.hasMore) fields.word('whether kernels have registers');
  const namedPipes = table('named pipes', readNamedPipe).filter(({ name }) => name !== '-');
  return { ...(globals.length > 0 && { globals }), ...(namedPipes.length > 0 && { namedPipes }) };
}

function readLimits(fields: Fields): GroupLimits {
  const count = fields.number('the number of local memories');
  const demands = fields.table('local memories', count, () => {
    fields.word("a local memory's number");
    return fields.number("a local memory's size");
  });
  const required = fields.repeat(3, () => fields.number('the required work-group size'));
  const largest = fields.repeat(fields.number('the number of dimensions'), () =>
    fields.number('the largest work-group size'),
  );
  return {
    requiredLocal: required[0] ? required : undefined,
    largestGroup: largest.reduce((product, size) => product * size, 1) || 1,
    localBytes: demands.reduce((sum, bytes) => sum + bytes, 0),
  };
}

function readParameter(fields: Fields, hasNames: boolean): BoardParameter {
  const space = fields.number("a parameter's address space");
  const category = decoded(categories, fields.number("a parameter's category"));
  const argumentSize = fields.number("a parameter's size");
  fields.number("a parameter's alignment");
  fields.skip(fields.number('the number of buffer locations'), 'a buffer location');
  if (space === 1) fields.skip(2, "a local parameter's memory");
  const qualifiers = fields.number("a parameter's qualifiers");
  const isForHost =
    qualifiers === qualifierBits.pipe && fields.number('whether the host can use a pipe');
  const binding = isForHost ? { channel: fields.word("a pipe's channel") } : {};
  const name = hasNames ? fields.word("a parameter's name") : '';
  const type = hasNames ? fields.word("a parameter's type").replace(/^0$/, '') : '';
  return { ...intelParameter(name, type, space, qualifiers), category, argumentSize, ...binding };
}

function readKernel(
  fields: Fields,
  hasNames: boolean,
  limits: Map<string, GroupLimits>,
): BoardKernel {
  const name = fields.word("a kernel's name");
  fields.skip(5, "a kernel's registers");
  const ignoresGroup = fields.number('whether a kernel ignores its work-group');
  if (fields.number('whether a kernel ignores its work-item') && !ignoresGroup)
    throw new Unreadable(`has kernel ${describe(name)} ignore its work-item, but not its group`);
  fields.skip(2, "a kernel's lanes and counters");
  const all = fields.list('parameters', () => readParameter(fields, hasNames));
  const formatCount = fields.number('the number of printf formats');
  fields.table('printf formats', formatCount, () => fields.skip(2, 'a printf format'));
  limits.set(name, readLimits(fields));
  fields.skip(2, "a limit of a kernel's range");
  // Without names, only their place at the end tells the hidden ones.
  if (!hasNames && formatCount > 0)
    return { name, parameters: all.slice(0, -2), hiddenParameters: printfParameters };
  return {
    name,
    parameters: all.filter((parameter) => !isHidden(parameter)),
    hiddenParameters: all.filter(isHidden).map((parameter) => parameter.name),
  };
}

export function parseAutodiscovery(text: string): Autodiscovery {
  const fields = new Fields(text);
  const found = fields.number('the version');
  if (found !== version) throw new Unreadable(`has version ${found}, and clhost reads ${version}`);
  const { hasNames, ...board } = fields.group(
    fields.number("the board's size"),
    'the board',
    () => {
      fields.word('the random hash');
      const name = fields.word("the board's name");
      fields.word('the byte order');
      const memories = fields.list('memories', () => readMemory(fields));
      const pipeCount = fields.number('the number of host pipes');
      const hostPipes = fields.table('host pipes', pipeCount, () => readHostPipe(fields));
      const hasNames = fields.hasMore && fields.number('whether parameters have names') !== 0;
      return { name, memories, hostPipes, hasNames, ...readDeclarations(fields) };
    },
  );
  const limits = new Map<string, GroupLimits>();
  const kernels = fields.list('kernels', () => readKernel(fields, hasNames, limits));
  return { description: { ...board, kernels }, limits };
}
