import { expect, test } from 'vitest';
import { compile } from '../../build/program/types/compiler.js';

test("the editor knows a pipe's packets and direction", () => {
  const { errors } = compile(`
    import { createContext } from 'clhost';
    const context = await createContext();
    const { kernels: { k } } = await context.build(
      'kernel void k(__attribute__((intel_host_accessible)) read_only pipe int a, write_only pipe float b) {}');
    const input = context.createPipe('int', { host: 'write' });
    const output = context.createPipe(Float32Array, { host: 'read' });
    k({ global: 1 }, input, output);
    k({ global: 1 }, context.createPipe('int'), context.createPipe('float'));
    await input.write(new Int32Array(1));
    export const floats: Float32Array = await output.read(1);
    // @ts-expect-error The packets are wrong.
    k({ global: 1 }, context.createPipe('float'), output);
    // @ts-expect-error The host would read what the kernel reads.
    k({ global: 1 }, context.createPipe('int', { host: 'read' }), output);
    // @ts-expect-error A buffer is no pipe.
    k({ global: 1 }, context.allocate('int', 1), output);
    // @ts-expect-error The host writes this one.
    input.read(1);
    // @ts-expect-error The packets are wrong.
    input.write(new Float32Array(1));`);
  expect(errors).toEqual([]);
});
