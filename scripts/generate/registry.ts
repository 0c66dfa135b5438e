/** Reads the Khronos registry, `cl.xml`, into plain data. */
import { XMLParser } from 'fast-xml-parser';

interface Element {
  readonly tag: string;
  readonly attributes: Readonly<Record<string, string | undefined>>;
  readonly children: readonly Element[];
  /** The text of the element and of everything in it. */
  readonly text: string;
}

/** A parameter, a struct member, a typedef, or a function's name and result. */
export interface Declaration {
  readonly name: string;
  readonly base: string;
  readonly indirections: number;
  /** The constant that gives the length of an array member. */
  readonly length?: string;
}

export interface Command {
  readonly result: Declaration;
  readonly parameters: readonly Declaration[];
  /** The core version that added it; none for an extension's function. */
  readonly since?: string;
}

export interface Constant {
  readonly name: string;
  readonly expression: string;
  readonly group: string;
}

export interface Registry {
  readonly typedefs: ReadonlyMap<string, Declaration>;
  readonly structs: ReadonlyMap<string, readonly Declaration[]>;
  readonly commands: readonly Command[];
  readonly constants: readonly Constant[];
}

function toElement(node: Record<string, unknown>): Element {
  const { ':@': attributes = {}, ...rest } = node;
  const [tag = '', content] = Object.entries(rest)[0] ?? [];
  const children = Array.isArray(content) ? content.map(toElement) : [];
  const text = typeof content === 'string' ? content : children.map(({ text }) => text).join('');
  return { tag, attributes: attributes as Element['attributes'], children, text };
}

function select(parent: Element, ...path: string[]): Element[] {
  return path.reduce(
    (elements, tag) => elements.flatMap(({ children }) => children.filter((c) => c.tag === tag)),
    [parent],
  );
}

function toDeclaration(element: Element): Declaration {
  const { text } = element;
  // The one anonymous union, in cl_image_desc, gives two names to one handle. Take the newer.
  const [, unionBase, unionName] = /^union.*\s(\w+) (\w+);\s*}/s.exec(text) ?? [];
  if (unionBase && unionName) return { name: unionName, base: unionBase, indirections: 0 };
  const name = select(element, 'name')[0]?.text ?? '';
  if (text.includes('CL_CALLBACK')) return { name, base: 'void', indirections: 1 };
  return {
    name,
    base: select(element, 'type')[0]?.text ?? 'struct',
    indirections: text.match(/\*|\[]/g)?.length ?? 0,
    length: /\[(\w+)]/.exec(text)?.[1],
  };
}

export function parseRegistry(xml: string): Registry {
  const nodes = new XMLParser({
    preserveOrder: true,
    ignoreAttributes: false,
    attributeNamePrefix: '',
    trimValues: false,
    parseTagValue: false,
  }).parse(xml) as unknown;
  const document = toElement({ document: nodes });
  const types = select(document, 'registry', 'types', 'type');
  const versions = new Map(
    select(document, 'registry', 'feature').flatMap((feature) =>
      select(feature, 'require', 'command').map(
        ({ attributes }) => [attributes.name, feature.attributes.number] as const,
      ),
    ),
  );
  return {
    typedefs: new Map(
      types
        .filter(({ text }) => text.startsWith('typedef'))
        .map(toDeclaration)
        .map((typedef) => [typedef.name, typedef]),
    ),
    structs: new Map(
      types
        .filter(({ attributes }) => attributes.category === 'struct')
        .map((struct) => [
          struct.attributes.name ?? '',
          select(struct, 'member').map(toDeclaration),
        ]),
    ),
    commands: select(document, 'registry', 'commands', 'command').flatMap((command) =>
      select(command, 'proto')
        .map(toDeclaration)
        .map((result) => ({
          result,
          parameters: select(command, 'param').map(toDeclaration),
          since: versions.get(result.name),
        })),
    ),
    constants: select(document, 'registry', 'enums').flatMap((group) =>
      select(group, 'enum').map(({ attributes: { name = '', value, bitpos = '' } }) => ({
        name,
        expression: value ?? `1 << ${bitpos}`,
        group: group.attributes.name ?? '',
      })),
    ),
  };
}
