/** A sampler without addressing may read anywhere. This clamps it to the edge, which changes nothing inside the image. */
import { code, replaced, type Code } from '../print.js';
import { isOpaque } from '../front/types.js';
import { nodesIn, type Expression, type Node, type Tree } from '../tree.js';

const modes = '(CLK_ADDRESS_CLAMP_TO_EDGE | CLK_ADDRESS_CLAMP | CLK_ADDRESS_REPEAT)';

/** The expressions that a node takes as samplers. */
function samplersIn(node: Node): Expression[] {
  if (node.kind === 'declarator')
    return node.initial && isOpaque(node.variable.type, /^sampler_t/) ? [node.initial] : [];
  if (node.kind !== 'call') return [];
  const { name, args, callee } = node;
  if (callee.length > 0)
    return args.filter((_, at) =>
      callee.every(({ parameters }) => isOpaque(parameters[at]?.type, /^sampler_t/)),
    );
  const isSampled = name.startsWith('read_image') && !isOpaque(args[0]?.type, /msaa/);
  return isSampled && args.length > 2 ? args.slice(1, 2) : [];
}

/** Undefined if each sampler names a mode. */
export function withAddressing(tree: Tree): Code | undefined {
  const { tokens } = tree;
  const lacksMode = ({ type, from, to }: Expression): boolean => {
    const text = tokens
      .slice(from, to)
      .map((token) => token.text)
      .join(' ');
    const hasMode = /CLK_ADDRESS_(CLAMP|REPEAT|MIRRORED)/.test(text) && !text.includes('?');
    return !hasMode && !isOpaque(type, /^sampler_t/);
  };
  const parts = tree.body
    .flatMap(nodesIn)
    .flatMap(samplersIn)
    .filter(lacksMode)
    .sort((a, b) => a.from - b.from)
    .map((node) => {
      const given = code`(${replaced(tokens, node)})`;
      return [node, code`(${given} | !(${given} & ${modes}) * CLK_ADDRESS_CLAMP_TO_EDGE)`] as const;
    });
  return parts.length > 0 ? replaced(tokens, tree, parts) : undefined;
}
