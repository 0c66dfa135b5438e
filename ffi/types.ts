declare const brand: unique symbol;

/** The address of a driver's object, which the type system keeps apart from other kinds. */
export type Handle<Name extends string> = bigint & { readonly [brand]: Name };

/** An address, memory to take the address of, or the null pointer. */
export type Pointer = bigint | ArrayBufferView | null;

/**
 * How to call a C function. Types are in koffi's notation. `status` says where the function reports
 * failure, and `since` which core version added it.
 */
export type Signature = readonly [
  result: string,
  parameters: readonly string[],
  status: 'result' | 'parameter' | 'none',
  since?: number,
];

export type NativeFunction = (...args: unknown[]) => unknown;
