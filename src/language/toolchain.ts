/** What a toolchain is asked and what it answers, as plain data. build/toolchain has the toolchains. */
import type { Signature, TwinOrder } from './signature.js';

export type Define = readonly [name: string, value: string];

export interface DeviceLibrary {
  /** What a program includes to use it, such as `'acme/noise.h'`. */
  readonly name: string;
  /** The text of that header. SPIR-V uses the library by importing a function that it names. */
  readonly header: string;
  /** OpenCL C that defines the functions. Empty if the header is all. */
  readonly source: string;
  /** A device with this extension has the functions itself, and `source` is not linked. */
  readonly extension?: string;
  /** Extensions without which `source` is left out, such as `'cl_khr_fp64'`. */
  readonly requires?: readonly string[];
}

/** An object or a library, for one device. */
export interface ObjectCode {
  readonly binary: Uint8Array;
  /** What it was made from, which is where its kernels' signatures are found. */
  readonly origin?: CompileRequest;
}

/** With each library replaced by the objects in it. */
export function membersOf(objects: readonly ObjectCode[]): ObjectCode[] {
  return objects.flatMap((object) =>
    object.origin?.output === 'library' ? membersOf(object.origin.objects ?? []) : object,
  );
}

export interface CompileRequest {
  /** Empty for SPIR-V, and for a link of nothing but `objects`. */
  readonly source: string;
  /** All options as the user wrote them. The other fields are the same, taken apart. */
  readonly options: string;
  /** The words of `options`, less the include paths. */
  readonly words: readonly string[];
  /** Options other than defines and include paths, a word each. */
  readonly flags: readonly string[];
  readonly defines: readonly Define[];
  /** Absolute. */
  readonly includePaths: readonly string[];
  /** Embedded headers, by name. A toolchain finds them on the include path instead. */
  readonly headers?: Readonly<Record<string, string>>;
  /** What an earlier build found in headers, by absolute path. It counts in place of what they hold now. */
  readonly pinnedHeaders?: ReadonlyMap<string, Uint8Array>;
  readonly spirv?: Uint8Array;
  /** The values of its specialization constants. */
  readonly constants?: readonly { readonly id: number; readonly value: Uint8Array }[];
  /** With these, the source or SPIR-V is compiled and then linked. Without, it is built in one step. */
  readonly objects?: readonly ObjectCode[];
  /** Device libraries. A toolchain finds them among the objects or in the source instead. */
  readonly libraries?: readonly { readonly name: string; readonly source: string }[];
  readonly linkFlags?: readonly string[];
  /**
   * What the kernels' twins are to do: print through clhost's buffer, or guard as well. `on-demand` leaves out those
   * that can be ordered later. With `watch` they print, and the program itself watches its local memory.
   */
  readonly twins?: 'print' | 'watch' | 'on-demand' | 'guard';
  readonly twinOrder?: TwinOrder;
  /** What to make, if not an executable. */
  readonly output?: 'object' | 'library';
}

/** Whether it makes an executable of source alone, which is all that a command can be asked for. */
export function isWholeSource({ source, spirv, objects, output }: CompileRequest): boolean {
  return !spirv && !output && (!objects || source !== '');
}

export const defineWord = ([name, value]: Define): string => `-D${name}=${value}`;

/** As if its options ended with `-DNAME`. */
export function withDefine(request: CompileRequest, name: string): CompileRequest {
  const { options, words, defines } = request;
  return {
    ...request,
    options: `${options} -D${name}`.trimStart(),
    words: [...words, `-D${name}`],
    defines: [...defines, [name, '1']],
  };
}

/** In OpenCL's options, only double quotes keep words together. */
export function joinWords(words: readonly string[]): string {
  return words
    .map((word) => (/[\s"]/.test(word) ? `"${word.replaceAll('"', '\\"')}"` : word))
    .join(' ');
}

/** The same text for all spellings of the same flags and defines. Include paths are left out. */
export function normalOptions(request: Pick<CompileRequest, 'flags' | 'defines'>): string {
  return joinWords([...request.flags, ...request.defines.map(defineWord).sort()]);
}

export interface Compiled {
  /** None after a first stage. */
  readonly binary: Uint8Array | undefined;
  /** The file in which the compiler left the binary, if it did. */
  readonly file?: string;
  /** Calls the request's source `sourceName`, and counts its lines from its start. */
  readonly log: string;
  readonly signatures: readonly Signature[] | undefined;
}

export interface CompileFailure {
  readonly status: number;
  readonly log: string;
  /** What went wrong, where the log may not say. */
  readonly reason?: string;
}

export type CompileResult = Compiled | CompileFailure;

export const sourceName = '<source>';

/** Flags by which a compiler reads files that no directive names. */
const readsFiles =
  /^(@|--?(include|imacros|isystem|iquote|idirafter|iprefix|iwith|isysroot|sysroot|Wp,|Xclang|[lL]$))/;

/** Whether the options, or `unseen` ones such as a compiler's command, may bring in files of their own. */
export function optionsReadFiles(flags: readonly string[], unseen: string): boolean {
  const words = unseen.split(/[\s"'=]+/).filter((word) => word !== '-Xclang');
  return [...flags, ...words].some((word) => readsFiles.test(word));
}
