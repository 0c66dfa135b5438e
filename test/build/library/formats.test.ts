/** What format version 1 wrote. Every later release must read these very bytes. */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lookUp } from '../../../src/build/library/entry.js';
import { recipeFor } from '../../../src/build/library/recipe.js';
import { wrapPlatform } from '../../../src/runtime/device/device.js';
import { unpack } from '../../../src/format/program-binary.js';
import { readCompileOptions } from '../../../src/build/program/options.js';
import { folderWith } from '../../support/folders.js';

const signatures = [
  {
    name: 'f',
    parameters: [
      {
        name: 'a',
        addressSpace: 'private',
        typeName: 'int',
        readOnly: false,
        resolvedType: 'int',
        size: 4,
      },
    ],
  },
];

const manifest = {
  version: 1,
  key: 'ecf73923b4771dede1247cd1a03b2916b7cdfdad',
  board: 'P | D | 1',
  target: {
    platform: 'P',
    device: 'D',
    driver: '1',
  },
  options: '-DA=1',
  sourceSha256: 'c3482a4e22d5d289f479ec27f7db9f922dad54b793a449d2c841e5f6aec9f917',
  environment: [],
  headers: [
    {
      name: '"a.h"',
      from: '',
      found: ['e7b933ccceae068a06545b6e6fc103b082c5c2f1c449b531934cd359e1ae3849'],
    },
  ],
  state: 'built',
  name: 'k.cl',
  command: null,
  signatures: [
    {
      name: 'f',
      parameters: [
        {
          name: 'a',
          addressSpace: 'private',
          typeName: 'int',
          readOnly: false,
          resolvedType: 'int',
          size: 4,
        },
      ],
    },
  ],
  log: '',
  binary: {
    file: 'kernels.bin',
    sha256: '5694d08a2e53ffcae0c3103e5ad6f6076abd960eb1f8a56577040bc1028f702b',
  },
  checksum: '4e73231202253d46afc4ba850f25cb77b48e30b4ce4c4d0a472746ed78c2bd0d',
};

const container =
  'Q0xIT1NUQk4BAAAAihbrYNorKym986ZdNtjhKaXX/8RJKKa3lQj9OvKzkBS2AAAAeyJmbGFncyI6WyItdyJdLCJz' +
  'aWduYXR1cmVzIjpbeyJuYW1lIjoiZiIsInBhcmFtZXRlcnMiOlt7Im5hbWUiOiJhIiwiYWRkcmVzc1NwYWNlIjoi' +
  'cHJpdmF0ZSIsInR5cGVOYW1lIjoiaW50IiwicmVhZE9ubHkiOmZhbHNlLCJyZXNvbHZlZFR5cGUiOiJpbnQiLCJz' +
  'aXplIjo0fV19XSwidGFyZ2V0IjoiUCB8IEQgfCAxIn1jb2Rl';

test('finds a library entry of version 1', async () => {
  const entry = 'lib/ec/f7/3923b4771dede1247cd1a03b2916b7cdfdad';
  const folder = folderWith({
    'a.h': '// a\n',
    [`${entry}/manifest.json`]: JSON.stringify(manifest),
    [`${entry}/kernels.bin`]: 'code',
  });
  const [, [device]] = wrapPlatform(
    { info: { name: 'P' }, devices: [{ info: { name: 'D', driverVersion: '1' } }] },
    'p',
  );
  const options = readCompileOptions({ defines: { A: 1 }, includePaths: [folder] }, 'build');
  const recipe = await recipeFor(device, {
    source: '#include "a.h"\nkernel void f(int a) {}',
    ...options,
  });
  expect(await lookUp(join(folder, 'lib'), recipe)).toMatchObject({
    state: 'built',
    binary: Buffer.from('code'),
    manifest: { signatures },
  });
});

test('opens a binary of version 1', async () => {
  expect(await unpack(Buffer.from(container, 'base64'))).toEqual({
    bytes: Buffer.from('code'),
    flags: ['-w'],
    signatures,
    target: 'P | D | 1',
  });
});
