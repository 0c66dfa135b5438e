/** Everything that decides what a build gives, and the key under which the library keeps it. */
import { digest, sha256 } from '../../base/checksum.js';
import { compilerVariables } from '../../base/quirks.js';
import { normalText, scanHeaders, type Headers } from '../../language/headers.js';
import { normalOptions, type CompileRequest } from '../../language/toolchain.js';
import { backingOf, binaryTarget, targetOf } from '../../runtime/device/index.js';
import type { Device, Target } from '../../runtime/device/index.js';
import { variable } from '../../settings/index.js';

/** Each serves for those before it. An entry of the checked mode, `watch`, serves only its like. */
const twinLevels = ['none', 'print', 'on-demand', 'guard'] as const;
export type TwinLevel = (typeof twinLevels)[number] | 'watch';

export function serves(stored: TwinLevel | undefined, wanted: TwinLevel): boolean {
  if (stored === 'watch' || wanted === 'watch') return stored === wanted;
  return !!stored && twinLevels.indexOf(stored) >= twinLevels.indexOf(wanted);
}

export interface Recipe {
  readonly key: string;
  /** An Intel board's name; for any other device, its target as text. */
  readonly board: string;
  /** None for an Intel board, whose images outlive its drivers. */
  readonly target: Target | null;
  readonly options: string;
  readonly sourceSha256: string;
  /** Variables by which a driver's compiler takes more options, as `NAME=value`. */
  readonly environment: readonly string[];
  readonly headers: Headers;
  /** What its kernels' twins do. It is no part of the key, since one entry may serve for several levels. */
  readonly twins: TwinLevel;
}

/** As Intel's runtime makes it. Nothing parts the fields, so only a manifest can tell two recipes apart. */
export function libraryKey(board: string, options: string, source: string): Promise<string> {
  return digest('SHA-1', `${board}${options.replace(/(?<! ) +$/, '')}${source}\0`);
}

/** What a request has besides source and options, spelled as more options. Most have nothing. */
async function otherInputs(request: CompileRequest): Promise<string[]> {
  const { spirv, constants = [], objects = [], libraries = [], linkFlags = [], output } = request;
  const hashed = (kind: string, inputs: (string | Uint8Array)[]): Promise<string>[] =>
    inputs.map(async (input) => `--${kind}=${await sha256(input)}`);
  return [
    ...(output ? [`--output=${output}`] : []),
    ...linkFlags.map((flag) => `--link=${flag}`),
    ...constants.map(({ id, value }) => `--constant=${id}:${Buffer.from(value).toString('hex')}`),
    ...(await Promise.all([
      ...hashed('twin', request.twinOrder ? [JSON.stringify(request.twinOrder)] : []),
      ...hashed('spirv', spirv ? [spirv] : []),
      ...hashed(
        'object',
        objects.map(({ binary }) => binary),
      ),
      ...hashed(
        'library',
        libraries.map(({ source }) => source),
      ),
    ])),
  ];
}

/**
 * Intel's runtime hashes the options as the user wrote them. For other
 * devices the key leaves out what varies from one machine or call to the next: include paths, the
 * order and spelling of defines, and line endings.
 */
export async function recipeFor(
  device: Device,
  request: CompileRequest,
  command = '',
): Promise<Recipe> {
  const verbatim = backingOf(device).traits.keying === 'verbatim';
  const board = binaryTarget(device);
  const written = verbatim ? request.options : normalOptions(request);
  const source = verbatim ? request.source : normalText(request.source);
  const options = [written, ...(await otherInputs(request))].filter(Boolean).join(' ');
  const environment = compilerVariables
    .filter(variable)
    .map((name) => `${name}=${variable(name) ?? ''}`);
  return {
    key: await libraryKey(board, options, source),
    board,
    target: verbatim ? null : targetOf(device),
    options,
    sourceSha256: await sha256(source),
    environment,
    twins: request.twins ?? 'none',
    headers: await scanHeaders(request, { unseen: [command, ...environment].join(' ') }),
  };
}
