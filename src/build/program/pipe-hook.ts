/** Kernels that talk through pipes or channels. */
import type { Signature } from '../../language/signature.js';
import type { Device } from '../../runtime/device/index.js';
import type { LaunchHook } from '../../runtime/kernel/index.js';
import { namedPipesExtension, PipedLaunch, PipeState } from '../../runtime/pipe/index.js';
import type { Link } from '../../runtime/pipe/index.js';

/** The channels that join some kernels of a program. */
type Network = ReadonlySet<string>;

const usesChannels = ({ facts }: Signature): boolean => !!facts?.uses.includes('channel');
const channelsOf = ({ facts }: Signature): readonly string[] => facts?.channels ?? [];

export function mayUsePipes(signature: Signature, { info }: Device): boolean {
  return (
    usesChannels(signature) ||
    signature.parameters.some(({ resolvedType }) => resolvedType === 'pipe') ||
    info.extensions.includes(namedPipesExtension)
  );
}

/** By kernel. Those that share a channel are in one network. So are all, if one may use any channel. */
export function networksOf(signatures: readonly Signature[]): Map<string, Network> {
  const users = signatures.filter(usesChannels);
  const isVague = users.some((user) => channelsOf(user).length === 0);
  const networks = new Map<string, Network>();
  for (const user of users) {
    const own = channelsOf(user);
    const met = [...networks].filter(([, other]) => isVague || own.some((one) => other.has(one)));
    const network = new Set([...own, ...met.flatMap(([, other]) => [...other])]);
    for (const name of [user.name, ...met.map(([name]) => name)]) networks.set(name, network);
  }
  return networks;
}

export class PipeHook implements LaunchHook {
  readonly #named = new Set<PipeState>();

  constructor(
    private readonly signature: Signature,
    private readonly network: Network | undefined,
  ) {}

  /** Nothing tells which kernels use a named pipe, so each of its program's may wait on it. */
  connect(pipe: PipeState): void {
    this.#named.add(pipe);
    pipe.releases.push(() => this.#named.delete(pipe));
  }

  readonly attach: LaunchHook['attach'] = (launch, queue, keep) => {
    const { args } = launch;
    const { network, signature } = this;
    const passed = new Map<number, PipeState>();
    for (const [index, arg] of args.entries()) if (arg instanceof PipeState) passed.set(index, arg);
    const pipes = [...passed.values(), ...this.#named];
    if (pipes.length === 0 && !network) return undefined;
    const links: Link[] = [...passed].map(([index, through]) => ({
      through,
      end: signature.parameters[index]?.access ?? signature.name,
    }));
    if (network) links.push({ through: network, end: signature.name });
    const titles = [
      ...pipes.map(({ title }) => title),
      ...channelsOf(signature).map((name) => `the channel '${name}'`),
    ];
    const waitsOn = titles.join(' or ') || 'a channel';
    const piped = new PipedLaunch(launch, queue, { links, passed, pipes, waitsOn }, keep);
    return {
      pipes: piped,
      reroute: (route) => ({ waits: 'aside', go: (_queue, event) => piped.go(route, event) }),
      check: () => piped.check(),
      cleanUp: () => piped.cleanUp(),
    };
  };
}
