import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { findVendors, fromRegistry } from '../../icd/vendors.js';
import { temporaryFolders } from '../support/prerequisites.js';

const newFolder = temporaryFolders();
afterEach(() => vi.unstubAllEnvs());

function folderOf(files, name = 'vendors') {
  const folder = join(newFolder(), name);
  mkdirSync(folder);
  for (const [file, text] of Object.entries(files)) writeFileSync(join(folder, file), text);
  return folder;
}

function find(vendors, filenames?) {
  vi.stubEnv('OCL_ICD_VENDORS', vendors);
  vi.stubEnv('OCL_ICD_FILENAMES', filenames);
  return findVendors();
}

const libraries = async (...args) => (await find(...args)).map(({ library }) => library);

describe('an .icd file', () => {
  test.each([
    ['no last newline', 'libone.so', 'libone.so'],
    ['CRLF', 'libone.so\r\n', 'libone.so'],
    ['a byte-order mark', '\uFEFFlibone.so\n', 'libone.so'],
    ['UTF-16', Buffer.from('\uFEFFlibone.so\r\n', 'utf16le'), 'libone.so'],
    ['a null at its end', 'libone.so\0', 'libone.so'],
    ['blank space and a second line', '\n libone.so \t\r\nlibtwo.so\n', 'libone.so'],
    ['accents and spaces', '/opt/pilote été/lib one.so\n', '/opt/pilote été/lib one.so'],
  ])('with %s names its library', async (_name, text, library) => {
    const folder = folderOf({ 'é a.icd': text }, 'mes pilotes à moi');
    expect(await find(folder)).toEqual([{ source: join(folder, 'é a.icd'), library }]);
  });

  test('that is empty, huge, binary or a folder is skipped with the reason, and the rest are read', async () => {
    const folder = folderOf({
      'a.icd': '',
      'b.icd': '\uFEFF\r\n',
      'c.icd': 'x'.repeat(1 << 20),
      'd.icd': '\x7fELF\x02\x01\x01\0\0',
      'z.icd': 'libone.so',
    });
    mkdirSync(join(folder, 'x.icd'));
    const entry = (name, rest) => ({ source: join(folder, name), ...rest });
    expect(await find(folder)).toEqual([
      entry('a.icd', { reason: expect.stringContaining('empty') }),
      entry('b.icd', { reason: expect.stringContaining('empty') }),
      entry('c.icd', { reason: expect.stringContaining('not a short text file') }),
      entry('d.icd', { reason: expect.stringContaining('not a short text file') }),
      entry('x.icd', { reason: expect.stringContaining('not a short text file') }),
      entry('z.icd', { library: 'libone.so' }),
    ]);
  });
});

describe('OCL_ICD_VENDORS', () => {
  const files = { 'b.icd': 'libb.so', 'a.icd': 'liba.so', 'c.icd.bak': 'libc.so', README: 'text' };

  test.each(['vendors', 'x.icd', 'x.so'])(
    'as the folder %s gives its .icd files in order',
    async (name) => {
      expect(await libraries(folderOf(files, name))).toEqual(['liba.so', 'libb.so']);
    },
  );

  test('as a file gives that one', async () => {
    expect(await libraries(join(folderOf(files), 'b.icd'))).toEqual(['libb.so']);
  });

  test('as a library gives that library', async () => {
    expect(await find('libone.so.2')).toEqual([
      { source: 'OCL_ICD_VENDORS', library: 'libone.so.2' },
    ]);
  });

  test.each(['absent', 'absent.icd'])(
    'as the missing %s is skipped with the reason',
    async (name) => {
      const source = join(newFolder(), name);
      expect(await find(source)).toEqual([{ source, reason: expect.stringContaining('ENOENT') }]);
    },
  );

  test('counts as unset when it is empty', async () => {
    expect(await find('')).toEqual(await find(undefined));
  });
});

test('OCL_ICD_FILENAMES comes ahead of the folder, and its empty parts do not count', async () => {
  const list = ['', 'libz.so', '', 'dir é/liby.so', ''].join(delimiter);
  const folder = folderOf({ 'a.icd': 'liba.so' });
  expect(await libraries(folder, list)).toEqual(['libz.so', 'dir é/liby.so', 'liba.so']);
});

describe('the Windows registry', () => {
  const vendors = String.raw`SOFTWARE\Khronos\OpenCL\Vendors`;
  const classes = String.raw`SYSTEM\CurrentControlSet\Control\Class`;
  const display = `${classes}\\{4d36e968-e325-11ce-bfc1-08002be10318}`;
  const software = `${classes}\\{5c4c3332-344d-483c-8739-259e934c9cc8}`;
  const key = (values) => new Map(Object.entries(values));

  test('gives the drivers of present adapters and components, then the enabled vendors', () => {
    const present = (guid) =>
      (display.endsWith(guid) ? ['0000', '0001', '0002'] : ['0007']).map((n) => `${guid}\\${n}`);
    const keys = {
      [vendors]: key({ 'C:\\on.dll': 0, 'C:\\off.dll': 1, 'C:\\text.dll': ['0'] }),
      [`${display}\\0003`]: key({ OpenCLDriverName: ['removed.dll'] }),
      [`${display}\\0000`]: key({
        OpenCLDriverName: ['a.dll', 'b.dll'],
        OpenCLDriverNameWow: ['32.dll'],
      }),
      [`${display}\\0001`]: key({ DriverDesc: ['Basic display'] }),
      [`${display}\\0002`]: key({ OpenCLDriverName: 0 }),
      [`${software}\\0007`]: key({ OpenCLDriverName: ['c.dll'] }),
    };
    expect(fromRegistry((path) => keys[path], present)).toEqual([
      { source: `HKLM\\${display}\\0000`, library: 'a.dll' },
      { source: `HKLM\\${display}\\0000`, library: 'b.dll' },
      { source: `HKLM\\${software}\\0007`, library: 'c.dll' },
      { source: `HKLM\\${vendors}`, library: 'C:\\on.dll' },
    ]);
  });

  test('gives nothing when the keys are missing', () => {
    expect(
      fromRegistry(
        () => undefined,
        () => ['absent'],
      ),
    ).toEqual([]);
  });
});
