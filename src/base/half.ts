/** IEEE halves, as their 16 bits. */
import halfLibrary from '#half-library';

const view = new DataView(new ArrayBuffer(2));
let library: ReturnType<typeof halfLibrary> | undefined;

/** The half that is nearest to `value`, with ties going to the even one. */
export function toHalfBits(value: number): number {
  (library ??= halfLibrary()).setFloat16(view, 0, value);
  return view.getUint16(0);
}

export function fromHalfBits(bits: number): number {
  view.setUint16(0, bits);
  return (library ??= halfLibrary()).getFloat16(view, 0);
}
