/** Described structs are compared with the compiler's, and kernels take those in `structs` as plain objects. */
import { mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { elementType, structTypes, type ElementType, type Shape } from '../../language/element.js';
import { subjectOf, type Parameter, type Signature } from '../../language/signature.js';
import { structDifference } from '../../language/struct-difference.js';
import { isStruct } from '../../language/struct.js';
import { encodeElement } from '../../language/value.js';
import { DeviceBuffer, element } from '../memory/buffer.js';
import { LocalMemory } from '../memory/local.js';
import { Pipe } from '../pipe/index.js';
import type { LaunchHook } from './hook.js';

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

/** How a described struct differs from the type of parameter `index`, if it does. */
function differenceAt(
  signature: Signature,
  index: number,
  type: ElementType,
): TypeError | undefined {
  const parameter = signature.parameters[index] as Parameter;
  const { typeName, size = type.size } = parameter;
  const compiled = signature.structs?.find(({ name }) => name === typeName);
  const difference = structDifference(
    type.name,
    type.shape as Shape,
    compiled ?? { name: typeName, size },
  );
  if (!difference) return undefined;
  const advice = `Describe it as the source declares it, or declare it with \`${type.name}.declaration\`.`;
  return new TypeError(`${subjectOf(signature.name, parameter, index)}: ${difference}. ${advice}`);
}

/** Why a kernel's structs cannot be the ones described, if they cannot. */
export function structMismatch(signature: Signature, structs: Structs): TypeError | undefined {
  return signature.parameters
    .map((parameter, index) => {
      const type = structOf(parameter, structs);
      return type && differenceAt(signature, index, type);
    })
    .find(Boolean);
}

function typeOfArgument(value: unknown): ElementType | undefined {
  if (value instanceof DeviceBuffer) return value[element];
  if (value instanceof Pipe) return value[internal].layout.type;
  return value instanceof LocalMemory ? value[internal].type : structTypes.get(value as object);
}

/** Makes the step that an argument takes for a parameter whose type is a struct. */
function structStep(
  signature: Signature,
  index: number,
  structs: Structs,
): (value: unknown) => unknown {
  const parameter = signature.parameters[index] as Parameter;
  const subject = subjectOf(signature.name, parameter, index);
  const listed = structOf(parameter, structs);
  let accepted = listed;
  return (value) => {
    const given = typeOfArgument(value);
    // Plain bytes have no description to compare. A wrong size is refused later.
    if (given?.shape && given !== accepted && given.size === (parameter.size ?? given.size)) {
      if (listed && listed.name !== given.name)
        throw new TypeError(
          `${subject} needs ${listed.name}, but got ${given.name}. Make it with \`${listed.name}\`.`,
        );
      const difference = differenceAt(signature, index, given);
      if (difference) throw difference;
      accepted = given;
    }
    return listed && parameter.addressSpace === 'private' && parameter.resolvedType !== 'pipe'
      ? encodeElement(listed, value, subject)
      : value;
  };
}

/** Checks structs and encodes objects. A kernel that takes none needs no hook. */
export function structHook(signature: Signature, structs: Structs): LaunchHook | undefined {
  const { parameters } = signature;
  const steps = parameters.flatMap((parameter, index) => {
    const isTaken =
      structOf(parameter, structs) ??
      signature.structs?.find(({ name }) => name === parameter.typeName);
    return isTaken ? [{ at: index, step: structStep(signature, index, structs) }] : [];
  });
  if (steps.length === 0) return undefined;
  return {
    prepare(args) {
      for (const { at, step } of steps) args[at] = step(args[at]);
    },
  };
}
