/**
 * How values cross between processes. Structured cloning does the most, but it strips an error or any
 * other instance of its class without a word, and sends all of the memory that an array is a view of.
 * So those are taken out first. This also runs in pages.
 */
import { ServiceError, type ErrorClass } from './api.js';

/** A way around the channel for large arrays. */
export interface Bypass {
  /** Copies the bytes, and says where they are. Undefined if they are to take the channel. */
  put(bytes: Uint8Array): number | undefined;
  take(place: number, size: number): ArrayBuffer;
}

interface BytesStandIn {
  /** The name of the view's class, or `ArrayBuffer`. */
  readonly type: string;
  readonly size: number;
  bytes?: ArrayBufferLike | number;
}

interface ErrorStandIn {
  /** The names of its class and of those that it extends. */
  readonly classes: readonly string[];
  readonly shown: Record<string, unknown>;
  readonly hidden: Record<string, unknown>;
}

type StandIn = BytesStandIn | ErrorStandIn;

/** Cloning keeps identity, so `standIns` marks which objects within `value` stand for something else. */
export interface Packed {
  readonly value: unknown;
  readonly standIns: readonly StandIn[];
}

const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);
const viewTypes = /^((Big)?(Int|Uint|Float)\d+(Clamped)?Array|DataView|Buffer)$/;
const standardErrors = {
  ...{ Error, TypeError, RangeError, SyntaxError, ReferenceError, EvalError, URIError },
  ...{ AggregateError, DOMException, ServiceError },
};

/** These tests also hold for objects of another realm, such as Jest's. */
function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value) as object | null;
  return tagOf(value) === 'Object' && (!prototype || !Object.getPrototypeOf(prototype));
}
const isError = (value: object): value is Error =>
  value instanceof Error || ['Error', 'DOMException'].includes(tagOf(value));

function classesOf(value: object): string[] {
  const prototype = Object.getPrototypeOf(value) as { constructor?: { name: string } } | null;
  return prototype ? [prototype.constructor?.name ?? '', ...classesOf(prototype)] : [];
}

/** Replaces each member of an array, a map, a set or a plain object. */
function replaceMembers<Container extends object>(
  container: Container,
  replace: (member: unknown, key: unknown) => unknown,
): Container {
  if (Array.isArray(container)) {
    container.forEach((member, index) => (container[index] = replace(member, index)));
  } else if (tagOf(container) === 'Map' || tagOf(container) === 'Set') {
    const collection = container as Map<unknown, unknown> | Set<unknown>;
    const entries = [...collection.entries()];
    collection.clear();
    for (const [index, [key, member]] of entries.entries()) {
      if ('add' in collection) collection.add(replace(member, index));
      else collection.set(replace(key, index), replace(member, key));
    }
  } else {
    const fields = container as Record<string, unknown>;
    for (const key of Object.keys(fields)) fields[key] = replace(fields[key], key);
  }
  return container;
}

const sendPlainData = 'Send its data as plain objects, arrays and typed arrays.';
const keepIt = 'it in the module, and send a name or a number that stands for it.';
const advice: readonly (readonly [kinds: RegExp, advice: string])[] = [
  [
    /^(DeviceBuffer|PinnedBuffer|DeviceImage)$/,
    `Send what its \`read()\` gives, or keep ${keepIt}`,
  ],
  [/^(Context|Program|Kernel|Queue|Pipe|Sampler|UserEvent)$/, `Keep ${keepIt}`],
  [/^Device$/, 'Send its `id`, `name` or `info`.'],
  [/^function$/, 'To report progress, export an async generator.'],
  [/^Generator$/, 'To stream, make it an `async function*`.'],
  [/^AbortSignal$/, 'Call through `service.with({ signal })`.'],
  [/^(Promise|Completion)$/, 'Await it first.'],
  [/^SharedArrayBuffer$/, 'Send a typed array over it, which is copied.'],
  [/^ImageData$/, 'Send its `data`, `width` and `height`.'],
];

function refusal(value: unknown, place: string): TypeError {
  const tag = tagOf(value);
  const named = tag === 'Object' ? classesOf(value as object)[0] || 'object' : tag;
  const kind = typeof value === 'object' ? named : typeof value;
  const article = /^[aeio]/i.test(kind) ? 'an' : 'a';
  const next = advice.find(([kinds]) => kinds.test(kind))?.[1] ?? sendPlainData;
  return new TypeError(
    `${place} is ${article} ${kind}, which cannot cross between processes. ${next}`,
  );
}

/** V8 writes values nested more deeply than it can read, and reading one would end the receiver. */
const deepest = 500;

/** Makes a copy of one value that cloning carries whole. */
class Packer {
  readonly standIns: StandIn[] = [];
  readonly bytes = new Map<BytesStandIn, Uint8Array>();
  readonly #copies = new Map<unknown, object>();
  readonly #path: unknown[] = [];
  /** An error must arrive whatever its fields hold, so within one, what cannot cross is cut down. */
  #errors = 0;

  constructor(readonly placeOf: (path: readonly unknown[]) => string) {}

  readonly #member = (value: unknown, key: unknown): unknown => {
    if (typeof value === 'number' || typeof value === 'string') return value;
    this.#path.push(key);
    const copy = this.copy(value);
    this.#path.pop();
    return copy;
  };

  copy(value: unknown): unknown {
    if (typeof value === 'function' || typeof value === 'symbol') return this.#refuse(value);
    if (typeof value !== 'object' || value === null) return value;
    const known = this.#copies.get(value);
    if (known) return known;
    if (this.#path.length > deepest) return this.#refuseDepth();
    const tag = tagOf(value);
    if (tag === 'Date' || tag === 'RegExp') return value;
    if (tag === 'ArrayBuffer' || ArrayBuffer.isView(value)) return this.#copyBytes(value, tag);
    if (isError(value)) return this.#copyError(value);
    let shallow: object;
    if (Array.isArray(value)) shallow = Array.from(value);
    else if (tag === 'Map') shallow = new Map(value as Map<unknown, unknown>);
    else if (tag === 'Set') shallow = new Set(value as Set<unknown>);
    else if (isPlain(value) || this.#errors > 0) shallow = { ...value };
    else return this.#refuse(value);
    this.#copies.set(value, shallow);
    return replaceMembers(shallow, this.#member);
  }

  #refuse(value: unknown): unknown {
    if (this.#errors > 0) return undefined;
    throw refusal(value, this.placeOf(this.#path));
  }

  #refuseDepth(): unknown {
    if (this.#errors > 0) return undefined;
    const place = this.placeOf(this.#path.slice(0, 3));
    throw new RangeError(
      `${place}… is nested over ${deepest} levels deep, and cannot cross between processes. Send a flat array.`,
    );
  }

  #standFor<Made extends StandIn>(value: object, standIn: Made): Made {
    this.#copies.set(value, standIn);
    this.standIns.push(standIn);
    return standIn;
  }

  #copyBytes(value: object, tag: string): BytesStandIn {
    let bytes: Uint8Array;
    try {
      bytes = ArrayBuffer.isView(value)
        ? new Uint8Array(value.buffer, value.byteOffset, Reflect.get(value, 'byteLength'))
        : new Uint8Array(value as ArrayBuffer);
    } catch (cause) {
      const place = this.placeOf(this.#path);
      throw new TypeError(`${place} has lost its memory, which was transferred.`, { cause });
    }
    const type = classesOf(value)[0] === 'Buffer' ? 'Buffer' : tag;
    const standIn = this.#standFor(value, { type, size: bytes.length });
    this.bytes.set(standIn, bytes);
    return standIn;
  }

  #copyError(error: Error): ErrorStandIn {
    const shown: Record<string, unknown> = Object.fromEntries(Object.entries(error));
    // A `DOMException` has these as getters of its class.
    const keys = ['name', 'message', ...Object.getOwnPropertyNames(error)];
    const others = keys.filter((key) => !Object.hasOwn(shown, key));
    const hidden = Object.fromEntries(others.map((key) => [key, Reflect.get(error, key)]));
    const standIn = this.#standFor(error, { classes: classesOf(error), shown, hidden });
    this.#errors++;
    for (const fields of [shown, hidden]) replaceMembers(fields, this.#member);
    this.#errors--;
    return standIn;
  }
}

/** The bytes as a buffer that holds nothing else, and that cloning will copy. */
function alone(bytes: Uint8Array): ArrayBufferLike {
  const { buffer } = bytes;
  const isOrdinary = tagOf(buffer) === 'ArrayBuffer' && !(buffer as ArrayBuffer).resizable;
  return isOrdinary && buffer.byteLength === bytes.length ? buffer : bytes.slice().buffer;
}

const pathText = (path: readonly unknown[]): string =>
  path.map((key) => (typeof key === 'string' ? `.${key}` : `[${String(key)}]`)).join('');

export class Codec {
  readonly #classes: ReadonlyMap<string, ErrorClass>;

  /** An error arrives as the nearest of its classes that is standard or among `classes`. */
  constructor(
    classes: Readonly<Record<string, ErrorClass>> = {},
    public bypass?: Bypass,
  ) {
    this.#classes = new Map(Object.entries({ ...standardErrors, ...classes }));
  }

  /** The result must be sent or cloned at once. `subject` names the value if it cannot cross. */
  pack(value: unknown, subject: string): Packed {
    return this.#pack(value, (path) => subject + pathText(path));
  }

  packArguments(args: readonly unknown[], name: string): Packed {
    return this.#pack(
      args,
      ([index, ...path]) => `${name}: argument ${Number(index) + 1}${pathText(path)}`,
    );
  }

  packStep(value: unknown, name: string, step: string): Packed {
    return this.pack(value, `${name}: the argument of ${step}`);
  }

  /** What would arrive, but within this process. */
  copy(packed: Packed): unknown {
    return this.unpack(structuredClone(packed));
  }

  #pack(original: unknown, placeOf: Packer['placeOf']): Packed {
    const packer = new Packer(placeOf);
    const value = packer.copy(original);
    for (const [standIn, bytes] of packer.bytes)
      standIn.bytes = this.bypass?.put(bytes) ?? alone(bytes);
    return { value, standIns: packer.standIns };
  }

  /** Call it once for all that arrives, wanted or not: that frees the bypass. */
  unpack({ value, standIns }: Packed): unknown {
    if (standIns.length === 0) return value;
    const made = new Map<unknown, unknown>();
    for (const standIn of standIns)
      made.set(standIn, 'classes' in standIn ? this.#errorFor(standIn) : this.#viewFor(standIn));
    const restore = (member: unknown): unknown => {
      if (typeof member !== 'object' || member === null) return member;
      if (made.has(member)) return made.get(member);
      made.set(member, member);
      return replaceMembers(member, restore);
    };
    for (const standIn of standIns) {
      if (!('classes' in standIn)) continue;
      const error = made.get(standIn) as Error;
      for (const fields of [standIn.hidden, standIn.shown]) {
        const enumerable = fields === standIn.shown;
        for (const [key, value] of Object.entries(replaceMembers(fields, restore)))
          Object.defineProperty(error, key, {
            value,
            enumerable,
            writable: true,
            configurable: true,
          });
      }
    }
    return restore(value);
  }

  #errorFor({ classes, hidden }: ErrorStandIn): Error {
    const Class = this.#classes.get(classes.find((name) => this.#classes.has(name)) ?? 'Error');
    if (Class === DOMException) return new DOMException('', String(hidden.name));
    // No constructor is called, since its parameters are unknown.
    return Object.setPrototypeOf(new Error(), (Class as ErrorClass).prototype as object) as Error;
  }

  #viewFor({ type, size, bytes }: BytesStandIn): unknown {
    const buffer = typeof bytes === 'number' ? this.bypass?.take(bytes, size) : bytes;
    if (!viewTypes.test(type)) return buffer;
    const { [type]: View = Uint8Array } = globalThis as Record<string, unknown>;
    if (type === 'Buffer' && View !== Uint8Array) return Buffer.from(buffer as ArrayBuffer);
    return Reflect.construct(View as Uint8ArrayConstructor, [buffer]);
  }
}
