/** A program's `structs`: their sizes are checked, and its kernels take them as plain objects. */
import { mismatch } from '../../base/input.js';
import { elementType, type ElementType } from '../../language/element.js';
import { isStruct } from '../../language/struct.js';
import { encodeElement } from '../../language/value.js';
import { subjectOf, type Parameter, type Signature } from '../../language/signature.js';

/** By name. */
export type Structs = ReadonlyMap<string, ElementType>;

export function readStructs(list: unknown = [], caller: string): Structs {
  const structs = new Map<string, ElementType>();
  const refuse = (value: unknown): TypeError =>
    mismatch(`${caller}: 'structs'`, 'an array of what `struct` returns', value);
  if (!Array.isArray(list)) throw refuse(list);
  for (const item of new Set<unknown>(list)) {
    if (!isStruct(item)) throw refuse(item);
    if (structs.has(item.name)) {
      throw new TypeError(`${caller}: 'structs' has two called ${item.name}. Rename one.`);
    }
    structs.set(item.name, elementType(item, caller));
  }
  return structs;
}

function structOf({ typeName }: Parameter, structs: Structs): ElementType | undefined {
  return structs.get(typeName.replace(/^struct /, ''));
}

/** Why a kernel's structs cannot be the ones described, if they cannot. */
export function sizeMismatch(signature: Signature, structs: Structs): TypeError | undefined {
  for (const [index, parameter] of signature.parameters.entries()) {
    const type = structOf(parameter, structs);
    if (!type || type.size === (parameter.size ?? type.size)) continue;
    return new TypeError(
      `${subjectOf(signature.name, parameter, index)}: ${type.name} has ${String(parameter.size)} bytes on the ` +
        `device, but ${type.size} as described. Declare it with \`${type.name}.declaration\`.`,
    );
  }
  return undefined;
}

/** Encodes objects on their way to `launch`. A kernel that takes no struct by value stays as it is. */
export function takingStructs<Launch extends (...args: never[]) => unknown>(
  launch: Launch,
  { name, parameters }: Signature,
  structs: Structs,
): Launch {
  const slots = parameters.flatMap((parameter, index) => {
    const type = parameter.addressSpace === 'private' && structOf(parameter, structs);
    return type ? [{ type, at: index + 1, subject: subjectOf(name, parameter, index) }] : [];
  });
  if (slots.length === 0) return launch;
  return new Proxy(launch, {
    apply(target, _this, args: unknown[]) {
      if (args.length === parameters.length + 1) {
        for (const { type, at, subject } of slots)
          args[at] = encodeElement(type, args[at], subject);
      }
      return target(...(args as never[]));
    },
  });
}
