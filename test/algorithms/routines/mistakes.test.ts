import { createContext } from 'clhost';
import { fft, irfft, matmul, rfft } from 'clhost/algorithms';
import { afterAll, expect, test } from 'vitest';
import { zerosIn } from './zeros.js';

const context = await createContext();
afterAll(() => context.close());

const zeros = zerosIn(context);
const [m, ints, z] = [zeros('float', 2, 3), zeros('int', 3, 3), zeros('complex64', 4)];
const [square, flat, one, none] = [
  zeros('float', 3, 3),
  zeros('float', 6),
  zeros('complex64', 1),
  zeros('float', 0),
];
const batches = [zeros('float', 2, 1, 1), zeros('float', 3, 1, 1)];

test.each([
  [
    () => matmul(m, m),
    /\[2, 3\] and \[2, 3\] do not fit, since 3 columns meet 2 rows\. `transpose`/,
  ],
  [() => matmul(m, flat), /`reshape` makes a matrix/],
  [() => matmul(...batches), /batches that do not broadcast/],
  [() => matmul(ints, ints), /but got int and int\. Convert one/],
  [() => matmul(z, z), /but got complex64 and complex64/],
  [() => matmul(m, new Float32Array(3)), /the second operand.*context\.upload/],
  [() => matmul(m, square, { into: square }), /'into' has the shape \[3, 3\], but needs \[2, 3\]/],
  [() => matmul(m, square, { finish: 'product + bias' }), /bias/],
  [() => matmul(m, square, { finish: 'product + flat', operands: { flat } }), /flat/],
  [() => matmul(m, square, { operands: { flat } }), /'operands' are for the expression 'finish'/],
  [() => matmul(m, square, { finish: 'product', operands: { product: 1 } }), /another name/],
  [() => rfft(z), /real numbers.*`fft` transforms complex ones/],
  [() => fft(m, { axes: [2] }), /'axes' is 2, but the array has 2 axes/],
  [() => fft(m, { axes: [1, -1] }), /names an axis twice/],
  [() => fft(m, { axes: [] }), /names no axis/],
  [() => fft(m, { axis: 0 }), /axis/],
  [() => fft(m, { type: Float32Array }), /complex64 or complex128, but got float/],
  [() => fft(m, { norm: 'unit' }), /'backward', 'ortho' or 'forward'/],
  [() => fft(none), /a length of 1 or more/],
  [() => irfft(one), /tells no length/],
])('%s throws at the call, and keeps no memory', (call, message) => {
  const before = context.liveBytes;
  expect(call).toThrow(message);
  expect(context.liveBytes).toBe(before);
});
