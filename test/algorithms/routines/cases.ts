/** Cases that reach each kernel and each kind of pass, whatever the random ones do. */
const floats = ['float', 'float'];

export const products = [
  {
    shapes: [
      [132, 40],
      [40, 136],
    ],
    types: floats,
  },
  {
    shapes: [
      [20, 9001],
      [9001, 17],
    ],
    types: floats,
    placements: ['transposed', 'transposed'],
    finishes: true,
  },
  { shapes: [[40, 4100], [4100]], types: ['half', 'half'], type: 'half' },
  { shapes: [[700], [700, 44]], types: floats },
  {
    shapes: [
      [2, 1, 2, 3, 5],
      [2, 1, 5, 7],
    ],
    types: ['char', 'uchar'],
    placements: ['packed', 'packed', 'stepped'],
  },
];

/** Only a GPU does these in a moment. They are large enough for its largest tiles, and for repacking. */
export const largeProducts = [
  ...['half', 'char', 'uchar', 'float', 'double'].flatMap((type) => [
    {
      shapes: [
        [1536, 208],
        [208, 2816],
      ],
      types: [type, type],
      finishes: type === 'half',
    },
    {
      shapes: [
        [333, 515],
        [515, 301],
      ],
      types: [type, type],
      placements: ['transposed', 'transposed'],
    },
    {
      shapes: [
        [70, 9001],
        [9001, 52],
      ],
      types: [type, type],
      placements: ['padded', 'padded', 'transposed'],
    },
  ]),
  {
    shapes: [
      [3, 200, 330],
      [3, 330, 150],
    ],
    types: ['half', 'half'],
    type: 'half',
  },
  {
    shapes: [
      [300, 330],
      [330, 250],
    ],
    types: ['half', 'float'],
    placements: ['stepped', 'reversed'],
  },
];

export const transforms = [
  { kind: 'fft', shape: [9, 256], type: 'complex64' },
  { kind: 'irfft', shape: [3, 6, 61], type: 'complex128', options: { axes: [1, 2] } },
  { kind: 'irfft', shape: [2, 40], type: 'complex64', options: { length: 101 } },
  { kind: 'rfft', shape: [3, 200], type: 'half', placements: ['shifted'] },
];

/** These take several passes. */
export const longTransforms = [
  { kind: 'ifft', shape: [2, 2 ** 10 * 45], type: 'complex64' },
  { kind: 'fft', shape: [20_011], type: 'complex64' },
];

export const largeTransforms = [
  { kind: 'fft', shape: [2 ** 20], type: 'complex128' },
  { kind: 'fft', shape: [3, 2 ** 14], type: 'complex64' },
  { kind: 'rfft', shape: [512, 1000], type: 'float', options: { axes: [0, 1] } },
];
