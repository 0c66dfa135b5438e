/**
 * What only a driver knows of a program's conditions, such as `defined cl_khr_fp64`. Each is guessed from
 * what the device says of itself, and the compiler checks the guesses as it builds the program. If any is
 * wrong, it builds a kernel for each of those instead, whose names tell the host. So a right guess costs
 * nothing, and a wrong one is never compiled.
 */
import { entryOf } from '../../base/maps.js';
import { evaluate } from '../../language/reader/constant.js';
import { Source, type Oracle } from '../../language/reader/index.js';
import type { Device } from '../../runtime/device/index.js';
import type { Settings } from '../../settings/index.js';
import { correctionsFor, type Corrections } from './corrections.js';

const mark = 'clhost_mistaken_';

/** The macros that a compiler is likely to have, with their values. */
function likelyMacros({ info }: Device, options: string): Map<string, string> {
  const versionIn = (text: string): string => `${/\d\.\d/.exec(text)?.[0].replace('.', '') ?? 12}0`;
  const given = Array.from(
    options.matchAll(/-D\s*(\w+)(?:=(\w+))?/g),
    ([, name = '', value = '1']) => [name, value] as const,
  );
  const flags = [
    ...info.extensions,
    '__clang__',
    ...(info.imageSupport ? ['__IMAGE_SUPPORT__'] : []),
    ...(info.endianLittle ? ['__ENDIAN_LITTLE__'] : []),
    ...(options.includes('-cl-fast-relaxed-math') ? ['__FAST_RELAXED_MATH__'] : []),
    ...'NULL NAN INFINITY MAXFLOAT M_PI M_PI_F M_E FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX INT_MAX INT_MIN UINT_MAX __has_include __has_attribute __has_builtin'.split(
      ' ',
    ),
  ];
  return new Map([
    ...flags.map((name) => [name, '1'] as const),
    ...['1.0', '1.1', '1.2', '2.0', '3.0'].map(
      (number) => [`CL_VERSION_${number.replace('.', '_')}`, versionIn(number)] as const,
    ),
    ['__OPENCL_VERSION__', versionIn(info.version)],
    ['__OPENCL_C_VERSION__', versionIn(/-cl-std=\S+/.exec(options)?.[0] ?? '')],
    ...given,
  ]);
}

/** The conditions of one reading. */
export class Questions {
  readonly #asked = new Map<string, boolean>();
  #macros: Map<string, string> | undefined;

  private constructor(
    private readonly device: Device,
    private readonly options: string,
    private readonly corrections: Corrections,
  ) {}

  /** `options` are all that the compiler gets. */
  static async open(
    settings: Settings,
    device: Device,
    options: readonly string[],
  ): Promise<Questions> {
    const text = options.join(' ');
    return new Questions(device, text, await correctionsFor(settings, device, text));
  }

  readonly oracle: Oracle = (condition) =>
    entryOf(
      this.#asked,
      condition,
      () => this.corrections.answers.get(condition) ?? this.#guess(condition),
    );

  get isAsked(): boolean {
    return this.#asked.size > 0;
  }

  /** Whether the compiler has given all these answers in this process. */
  isSettled(): boolean {
    return [...this.#asked].every(
      ([condition, answer]) => this.corrections.checked.get(condition) === answer,
    );
  }

  #guess(condition: string): boolean {
    const macros = (this.#macros ??= likelyMacros(this.device, this.options));
    const text = condition
      .replace(/defined (\S+)/g, (_, name: string) => String(Number(macros.has(name))))
      .replace(/\b[a-z_]\w*/gi, (name) => macros.get(name) ?? '0');
    return !!evaluate([...new Source(text).tokens()]);
  }

  /** Text that is `right` if all answers are, and `otherwise` if not. */
  around(right: string, otherwise = ''): string {
    if (!this.isAsked) return right;
    const tests = Array.from(this.#asked, ([condition, answer], index) => {
      const kernel = otherwise ? '' : `__kernel void ${mark}${index}(int clhost_unused) {}\n`;
      return `#if ${answer ? '!' : ''}(${condition})\n#define CLHOST_MISTAKEN\n${kernel}#endif\n`;
    });
    return `${tests.join('')}#ifndef CLHOST_MISTAKEN\n${right}\n\n#else\n${otherwise}\n\n#endif`;
  }

  /** Takes the names of the kernels that were built. Returns whether they tell of wrong answers. */
  async learn(kernels: Iterable<string>): Promise<boolean> {
    const asked = [...this.#asked];
    const wrong = [...kernels].flatMap((name) =>
      name.startsWith(mark) ? [asked[Number(name.slice(mark.length))]] : [],
    );
    const { answers, checked } = this.corrections;
    for (const entry of asked) {
      const [condition, answer] = entry;
      if (wrong.includes(entry)) answers.set(condition, !answer);
      checked.set(condition, answer !== wrong.includes(entry));
    }
    if (wrong.length > 0) await this.corrections.save();
    return wrong.length > 0;
  }
}
