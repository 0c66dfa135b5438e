/** What Intel's `.aocx` and `.aocr` files say about themselves. */
import type { Signature } from '../../language/signature.js';
import { validateBoard, type BoardDescription } from '../board-description.js';
import { elfSections } from '../elf.js';
import { descriptionText, textLimits, Unreadable } from '../unreadable.js';
import { boardElement } from '../xml.js';
import { parseAutodiscovery, type Autodiscovery } from './autodiscovery.js';
import { parseBoardSpec } from './board-spec.js';
import { intelParameter, isHidden } from './parameter.js';

type Sections = ReadonlyMap<string, Buffer>;

/** Undefined if there is no such section, or an empty one. */
function section<Content>(
  sections: Sections,
  name: string,
  parse: (text: string) => Content,
): Content | undefined {
  try {
    const text = descriptionText(sections.get(name) ?? '', textLimits.section);
    return text ? parse(text) : undefined;
  } catch (error) {
    if (error instanceof Unreadable) error.message = `has a section ${name} that ${error.message}`;
    throw error;
  }
}

function valid(description: BoardDescription): BoardDescription {
  const violations = validateBoard(description);
  if (violations.length > 0) throw new Unreadable(`is not valid: ${violations.join('; ')}`);
  return description;
}

function boardIn(sections: Sections): BoardDescription | undefined {
  return (
    section(sections, '.acl.autodiscovery', (text) =>
      valid(parseAutodiscovery(text).description),
    ) ?? section(sections, '.acl.board_spec.xml', (text) => valid(parseBoardSpec(text)))
  );
}

type Kernel = Signature & { readonly hiddenParameters?: readonly string[] };

function kernelsIn(sections: Sections): Kernel[] | undefined {
  const kernels = section(sections, '.acl.kernel_arg_info.xml', boardElement)?.children('kernel');
  return kernels?.map((kernel) => {
    const all = kernel.children('argument').map(({ attributes }) => {
      const { name = '', type_name = '', opencl_access_type = '0', type_qualifier } = attributes;
      if (/^[0-3]$/.test(opencl_access_type))
        return intelParameter(name, type_name, Number(opencl_access_type), Number(type_qualifier));
      throw new Unreadable('has a parameter with an unknown address space');
    });
    return {
      name: kernel.attributes.name ?? '',
      parameters: all.filter((parameter) => !isHidden(parameter)),
      hiddenParameters: all.filter(isHidden).map(({ name }) => name),
    };
  });
}

/** Everything that the file says. Throws `Unreadable` if any of it is damaged. */
export function readIntelBinary(binary: Uint8Array): {
  readonly format: 'aocx' | 'aocr';
  readonly board?: string;
  readonly hash?: string;
  readonly randomHash?: string;
  readonly compilerVersion?: string;
  readonly options?: string;
  readonly target?: string;
  readonly memories: BoardDescription['memories'];
  readonly kernels: readonly Kernel[];
  readonly sections: readonly { readonly name: string; readonly size: number }[];
} {
  const sections = elfSections(binary);
  const names = [...sections.keys()];
  if (!names.some((name) => name.startsWith('.acl.')))
    throw new Unreadable("is an ELF32 file, but has none of the sections of Intel's FPGA compiler");
  const text = (name: string): string | undefined => section(sections, `.acl.${name}`, String);
  const description = boardIn(sections);
  const hasCode = names.some((name) => /^\.acl\.(fpga\.bin$|emulator_object\.)/.test(name));
  return {
    format: hasCode ? 'aocx' : 'aocr',
    board: text('board') ?? description?.name,
    hash: text('hash'),
    randomHash: text('rand_hash'),
    compilerVersion: text('version'),
    options: text('compileoptions'),
    target: text('target'),
    memories: description?.memories ?? [],
    kernels: kernelsIn(sections) ?? description?.kernels ?? [],
    sections: [...sections].map(([name, { length }]) => ({ name, size: length })),
  };
}

/** For binaries of any kind, whole or not: it is for the driver to refuse them. */
function ifReadable<Result>(
  binary: Uint8Array,
  read: (sections: Sections) => Result,
): Result | undefined {
  try {
    return read(elfSections(binary));
  } catch (error) {
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
}

/** The board and the library key that a whole binary was compiled for. */
export function intelIdentity(binary: Uint8Array): {
  readonly board?: string;
  readonly hash?: string;
} {
  const identity = ifReadable(binary, (sections) => ({
    board: section(sections, '.acl.board', String),
    hash: section(sections, '.acl.hash', String),
  }));
  return identity ?? {};
}

/** The board as it is with this image on it. Undefined if the binary has no valid description. */
export function intelDescription(binary: Uint8Array): BoardDescription | undefined {
  return ifReadable(binary, boardIn);
}

/** What Intel's runtime would learn of a binary. Undefined if it has no valid autodiscovery string. */
export function intelImage(
  binary: Uint8Array,
): (Autodiscovery & { readonly hasBitstream: boolean }) | undefined {
  return ifReadable(binary, (sections) => {
    const found = section(sections, '.acl.autodiscovery', parseAutodiscovery);
    if (found) valid(found.description);
    return found && { ...found, hasBitstream: !!sections.get('.acl.fpga.bin')?.length };
  });
}

/** Undefined if the binary is not Intel's, or has no readable description of its kernels. */
export function intelSignatures(binary: Uint8Array): Signature[] | undefined {
  const kernels = ifReadable(
    binary,
    (sections) => kernelsIn(sections) ?? boardIn(sections)?.kernels,
  );
  return kernels?.length
    ? kernels.map(({ name, parameters }) => ({ name, parameters }))
    : undefined;
}
