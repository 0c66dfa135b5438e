import { expect, test } from 'vitest';
import { constantsOf } from '../../../src/features/module/constants.js';

test("gives a source's enums and numeric defines, but none that depends on the driver", async () => {
  const code = Buffer.from(`#include "more.h"
    enum { A = 2, B, C = -4 };
    #define N (B * 4 - C)
    #define HALF -0.5f
    #define BIG 0xFFFFFFFFFFFFFFFFUL
    #define TWICE(x) 2 * x
    #define REAL float
    #ifdef cl_khr_fp64
    #define WIDTH 8
    #else
    #define WIDTH 4
    #endif`);
  const image = {
    name: 'a.cl',
    code,
    flags: [],
    headers: { 'more.h': '#define M 1' },
    includePaths: [''],
  };
  const constants = await constantsOf(image as never);
  expect(Object.fromEntries(constants)).toEqual({
    A: 2,
    B: 3,
    C: -4,
    M: 1,
    N: 16,
    HALF: -0.5,
    BIG: 2n ** 64n - 1n,
  });
});
