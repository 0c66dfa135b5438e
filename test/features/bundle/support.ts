import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createBundle, createContext, registerBundle } from 'clhost';
import { onTestFinished } from 'vitest';

export const scaleSource = readFileSync(new URL('scale.cl', import.meta.url), 'utf8');

/** `toSpirv(scaleSource, ['-DSPIRV'])`, for machines without clang. A test keeps the two the same. */
export const scaleSpirv = Buffer.from(
  'AwIjBwABAQAOAAYAHQAAAAAAAAARAAIABAAAABEAAgAFAAAAEQACAAYAAAARAAIACwAAAAsABQABAAAAT3BlbkNM' +
    'LnN0ZAAADgADAAIAAAACAAAADwAGAAYAAAAZAAAAc2NhbGUAAAAFAAAAEAADABkAAAAfAAAAAwADAAMAAABwjgEA' +
    'BQALAAUAAABfX3NwaXJ2X0J1aWx0SW5HbG9iYWxJbnZvY2F0aW9uSWQAAAAFAAQACgAAAHNjYWxlAAAARwANAAUA' +
    'AAApAAAAX19zcGlydl9CdWlsdEluR2xvYmFsSW52b2NhdGlvbklkAAAAAQAAAEcAAwAFAAAAFgAAAEcABAAFAAAA' +
    'CwAAABwAAABHAAYACgAAACkAAABzY2FsZQAAAAAAAABHAAQACwAAACYAAAAFAAAARwAEAAsAAAAsAAAABAAAAEcA' +
    'BAARAAAAAQAAAAEAAABHAAQAFgAAAAEAAAAAAAAARwAEABoAAAAmAAAABQAAAEcABAAaAAAALAAAAAQAAAAVAAQA' +
    'AgAAAEAAAAAAAAAAFQAEABUAAAAgAAAAAAAAADIABAAVAAAAFgAAAAEAAAAXAAQAAwAAAAIAAAADAAAAIAAEAAQA' +
    'AAABAAAAAwAAABMAAgAGAAAAFgADAAcAAAAgAAAAIAAEAAgAAAAFAAAABwAAACEABAAJAAAABgAAAAgAAAA7AAQA' +
    'BAAAAAUAAAABAAAAMgAEAAcAAAARAAAAAAAAQCsABAAHAAAAEgAAAAAAgD42AAUABgAAAAoAAAAAAAAACQAAADcA' +
    'AwAIAAAACwAAAPgAAgAMAAAAPQAGAAMAAAANAAAABQAAAAIAAAAgAAAAUQAFAAIAAAAOAAAADQAAAAAAAABGAAUA' +
    'CAAAAA8AAAALAAAADgAAAD0ABgAHAAAAEAAAAA8AAAACAAAABAAAAIUABQAHAAAAEwAAABEAAAASAAAAhQAFAAcA' +
    'AAAUAAAAEAAAABMAAABvAAQABwAAABcAAAAWAAAAgQAFAAcAAAAYAAAAFAAAABcAAAA+AAUADwAAABgAAAACAAAA' +
    'BAAAAP0AAQA4AAEANgAFAAYAAAAZAAAAAAAAAAkAAAA3AAMACAAAABoAAAD4AAIAGwAAADkABQAGAAAAHAAAAAoA' +
    'AAAaAAAA/QABADgAAQA=',
  'base64',
);

export const scaleImages = [
  { name: 'scale.cl', code: scaleSource },
  { name: 'scale.spv', code: scaleSpirv, constants: { OFFSET: 0, FACTOR: 1 } },
];

export function toBitcode(source, flags = []) {
  const target = '-c -target spir64 -emit-llvm -Xclang -no-opaque-pointers -O2 -x cl - -o -';
  return execFileSync('clang-15', [...flags, ...target.split(' ')], { input: source });
}

export function toSpirv(source, flags = [], translatorFlags = []) {
  const args = ['--spirv-max-version=1.1', ...translatorFlags, '-', '-o', '-'];
  return execFileSync('llvm-spirv-15', args, { input: toBitcode(source, flags) });
}

export const bundleOf = async (...images) => registerBundle(await createBundle(images));

/** A context that closes when the test ends. */
export async function newContext(options?) {
  const context = await createContext(options);
  onTestFinished(() => context.close());
  return context;
}

/** Runs a kernel that writes one int. */
export async function valueOf(context, kernel, ...args) {
  const out = context.allocate(Int32Array, 1);
  kernel({ global: 1 }, out, ...args);
  return (await out.read())[0];
}

export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error('It did not fail.')),
    (error) => error,
  );

/** A script in which `bundle` is registered from a path, and `scaled(options)` runs its kernel. */
export const withBundle = (path, body, settings = {}) => `
  import { createContext, registerBundle } from 'clhost';
  const context = await createContext(${JSON.stringify(settings)});
  const bundle = await registerBundle(${JSON.stringify(path)});
  const scaled = async (options) => {
    const x = await context.upload(Float32Array.of(2, 4, 8));
    (await bundle.kernel(context, 'scale', options))({ global: 3 }, x);
    return [bundle.explain(context, 'scale', options)[0].chosen.format, ...(await x.read())];
  };
  console.log(JSON.stringify(await (async () => { ${body} })()));`;
