/** What Intel's `.aocx` and `.aocr` files say about themselves. */
import { factsOf, normalTypeName, type Parameter, type Signature } from '../kernel/signature.js';
import { elfSections } from './elf.js';

const maxSectionText = 16 * 1024 * 1024;

function sectionText(binary: Uint8Array, name: string): string | undefined {
  return elfSections(binary)
    ?.get(name)
    ?.toString('utf8', 0, maxSectionText)
    .replace(/\0.*/s, '')
    .trim();
}

/** The board and the library key that a whole binary was compiled for. */
export function intelIdentity(binary: Uint8Array): {
  readonly board?: string;
  readonly hash?: string;
} {
  return { board: sectionText(binary, '.acl.board'), hash: sectionText(binary, '.acl.hash') };
}

type Attributes = Readonly<Record<string, string | undefined>>;

interface ArgumentInfo {
  readonly board?: readonly {
    readonly kernel?: readonly { $?: Attributes; argument?: { $?: Attributes }[] }[];
  }[];
}

const addressSpaces = ['private', 'local', 'global', 'constant'] as const;

function toParameter({
  name = '',
  type_name = '',
  opencl_access_type,
  type_qualifier,
}: Attributes): Parameter {
  const addressSpace = addressSpaces[Number(opencl_access_type)] ?? 'private';
  const typeName = normalTypeName(type_name);
  const readOnly = addressSpace === 'constant' || (Number(type_qualifier) & 1) !== 0;
  return { name, addressSpace, typeName, readOnly, ...factsOf(typeName) };
}

/** Undefined if the binary is not Intel's, or has no readable description of its kernels. */
export async function intelSignatures(binary: Uint8Array): Promise<Signature[] | undefined> {
  const xml = sectionText(binary, '.acl.kernel_arg_info.xml');
  if (!xml) return undefined;
  const { XMLParser } = await import('fast-xml-parser');
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: '',
    attributesGroupName: '$',
    isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
  });
  let info: ArgumentInfo;
  try {
    info = parser.parse(xml) as ArgumentInfo;
  } catch {
    return undefined;
  }
  return info.board?.[0]?.kernel?.map(({ $, argument = [] }) => ({
    name: $?.name ?? '',
    // The runtime, not the caller, passes a kernel's buffer for printf.
    parameters: argument
      .map(({ $ = {} }) => toParameter($))
      .filter(({ name }) => !name.startsWith('llvm_fpga_printf_')),
  }));
}
