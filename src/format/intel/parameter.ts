/** Kernel parameters, as both the autodiscovery string and `kernel_arg_info.xml` give them. */
import { factsOf, normalTypeName, type Parameter } from '../../language/signature.js';
import { addressSpaces } from '../board-description.js';

export const qualifierBits = { const: 1, pipe: 8 } as const;

/** An unknown number stays as it is, for the validation to report. */
export function decoded<Name>(names: readonly Name[], code: number): Name {
  return names[code] ?? (code as Name);
}

export function intelParameter(
  name: string,
  type: string,
  space: number,
  qualifiers: number,
): Parameter {
  const addressSpace = decoded(addressSpaces, space);
  const typeName = normalTypeName(type);
  if (qualifiers & qualifierBits.pipe) {
    return { name, addressSpace: 'private', typeName, readOnly: false, resolvedType: 'pipe' };
  }
  const readOnly = addressSpace === 'constant' || (qualifiers & qualifierBits.const) !== 0;
  return { name, addressSpace, typeName, readOnly, ...factsOf(typeName) };
}

/** The runtime, not the caller, passes a kernel's buffer for printf. */
export const printfParameters = ['llvm_fpga_printf_buffer_start', 'llvm_fpga_printf_buffer_size'];

export function isHidden({ name }: Parameter): boolean {
  return name.startsWith('llvm_fpga_printf_');
}
