import xmlLibrary from '#xml-library';
import { Unreadable } from './unreadable.js';

export interface XmlElement {
  readonly attributes: Readonly<Record<string, string | undefined>>;
  children(tag: string): XmlElement[];
}

/** An element with neither attributes nor children comes as its text. */
type Parsed = string | Readonly<Record<string, unknown>>;

function elementOf(parsed: Parsed): XmlElement {
  const fields = typeof parsed === 'string' ? {} : parsed;
  return {
    attributes: (fields.$ ?? {}) as XmlElement['attributes'],
    children: (tag) => ((fields[tag] ?? []) as Parsed[]).map(elementOf),
  };
}

function parse(text: string): Parsed {
  const { XMLParser } = xmlLibrary();
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: '',
    attributesGroupName: '$',
    parseTagValue: false,
    isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
  });
  return parser.parse(text, true) as Parsed;
}

/** The `<board>` that each of Intel's XML documents consists of. */
export function boardElement(text: string): XmlElement {
  let document: Parsed;
  try {
    document = parse(text);
  } catch (error) {
    const problem = (error as Error).message
      .replace(/\s+/g, ' ')
      .replace(/\.?:(\d+):\w+$/, ', at line $1');
    const shown = problem.length > 200 ? `${problem.slice(0, 150)}…${problem.slice(-50)}` : problem;
    throw new Unreadable(`is not well-formed XML: ${shown}`);
  }
  const [board] = elementOf(document).children('board');
  if (!board) throw new Unreadable('has no <board> element');
  return board;
}
