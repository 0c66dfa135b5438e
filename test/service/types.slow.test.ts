import { expect, test } from 'vitest';
import { compile } from '../build/program/types/compiler.js';

test("a service has its module's types, in Node and in a page", () => {
  const { errors } = compile(`
    import { startService } from 'clhost/service';
    import { connectService } from 'clhost/service/page';

    declare const gpu: {
      limit: number;
      size(): number;
      blur(pixels: Uint8Array, radius?: number): Promise<Float32Array>;
      find(): Promise<string | undefined>;
      parse(): any;
      fail(): never;
      frames(count: number): AsyncGenerator<Uint8Array, string>;
      open(): Promise<AsyncIterable<number>>;
    };
    type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
    const is = <Wanted,>() => <Got,>(_value: Got, ..._same: Same<Got, Wanted> extends true ? [] : [never]) => {};

    await using service = startService<typeof gpu>(new URL('file:///gpu.js'));
    const page = connectService<typeof gpu>();
    for (const api of [service.api, service.with({ signal: AbortSignal.abort() }), page.api]) {
      is<Promise<number>>()(api.size());
      is<Promise<Float32Array>>()(api.blur(new Uint8Array()));
      is<Promise<string | undefined>>()(api.find());
      is<Promise<any>>()(api.parse());
      is<Promise<never>>()(api.fail());
      for await (const frame of api.frames(2)) is<Uint8Array>()(frame);
      for await (const item of await api.open()) is<number>()(item);
      // @ts-expect-error
      api.blur('pixels');
      // @ts-expect-error
      api.limit;
      // @ts-expect-error
      is<number>()(api.size());
    }`);
  expect(errors).toEqual([]);
});
