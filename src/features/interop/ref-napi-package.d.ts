/** What clhost uses of ref-napi, which ships no types. */
declare module 'ref-napi' {
  const ref: {
    writePointer(slot: Buffer, offset: number, pointer: Buffer): void;
    readPointer(slot: Buffer, offset: number, length: number): Buffer;
  };
  export default ref;
}
