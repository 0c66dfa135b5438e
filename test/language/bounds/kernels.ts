/** Random kernels, and launches for them. */
import fc from 'fast-check';

export const oneOf = (text) => fc.constantFrom(...text.split(' '));
export const spelled = (parts, spell) => fc.tuple(...parts).map((values) => spell(...values));

/** Anything that C defines. `more` adds statements, from the generators of a value and of statements. */
export const statementsWith = (
  more?: (...parts: fc.Arbitrary<string>[]) => fc.Arbitrary<string>[],
) =>
  fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      oneOf(
        'i i j n m u c w 0 1 3 2u get_local_id(0) get_group_id(0) get_global_size(0) (int)x[0]',
      ),
      spelled(
        [tie('value'), oneOf('+ + - - * & | ^ < >= == && ||'), tie('value')],
        (a, op, b) => `(${a} ${op} ${b})`,
      ),
      spelled([tie('value'), oneOf('/3 %5 >>1 <<1')], (a, tail) => `(${a} ${tail})`),
      spelled(
        [oneOf('- ! ~ (uchar) (char) (uint) (long) (bool)'), tie('value')],
        (op, a) => `(${op}${a})`,
      ),
      spelled([tie('value'), tie('value'), tie('value')], (a, b, c) => `(${a} ? ${b} : ${c})`),
      spelled(
        [oneOf('min max'), tie('value'), tie('value')],
        (f, a, b) => `${f}((int)${a}, (int)${b})`,
      ),
    ),
    statement: fc.oneof(
      { maxDepth: 3 },
      spelled(
        [oneOf('y[@]=1 y[0]=x[@] p[@]=v v=x[@] *(y+@)+=1 vstore2((float2)1,@,y)'), tie('value')],
        (use, a) => `${use.replace('@', a)};`,
      ),
      spelled(
        [oneOf('i j u c w'), oneOf('= += -= &='), tie('value')],
        (...parts) => `${parts.join(' ')};`,
      ),
      ...(more?.(tie('value') as never, tie('statements') as never) ?? []),
      oneOf('i++; --c; p++; p-=2; v=0; y[0]=v; halve(&j);'),
      spelled([tie('value')], (a) => `if (${a}) return;`),
      spelled(
        [tie('value'), tie('statements'), tie('statements')],
        (a, b, c) => `if (${a}) { ${b} } else { ${c} }`,
      ),
      spelled(
        [tie('value'), oneOf('break continue'), tie('statements')],
        (a, leave, b) => `for (int k = 0; k < m; k++) { if (${a}) ${leave}; ${b} }`,
      ),
      spelled([tie('statements')], (a) => `do { ${a} } while (0);`),
      spelled(
        [tie('value'), tie('statements')],
        (a, b) => `switch ((int)${a}) { case 1: { ${b} } }`,
      ),
      spelled([tie('value'), tie('statements')], (a, b) => `{ int t = ${a}; { int i = t; ${b} } }`),
    ),
    statements: fc
      .array(tie('statement'), { minLength: 1, maxLength: 3 })
      .map((list) => list.join(' ')),
  })).statements;

export const launch = fc.record({
  global: fc.tuple(fc.constantFrom(2, 4, 8), fc.integer({ min: 1, max: 3 })),
  offset: fc.tuple(fc.nat(1), fc.constant(0)),
  lengths: fc.tuple(fc.integer({ min: 1, max: 24 }), fc.integer({ min: 1, max: 24 })),
  scalars: fc.tuple(fc.nat(9), fc.nat(3)),
});

/** What the statements of a kernel take for granted. */
export const parameters = 'global float *y, global const float *x, int n, int m';
export const variables = `int i = get_global_id(0), j = get_global_id(1); uint u = i; char c = n; size_t w = i;
    global float *p = y; float v = 0;`;
export const helpers = 'void halve(int *j) { *j /= 2; }';
