/** Traits of the default device that no query tells. docs/tested-drivers.md describes them. */
import { getDevice } from 'clhost';

export async function interpretsKernels() {
  return (await getDevice()).platform.name === 'Oclgrind';
}

/** A long kernel on one queue holds up a read on another. Intel's keeps one core for the host. */
export async function runsOneCommandAtOnce() {
  const { platform, type, info } = await getDevice();
  const isIntelCpu = platform.name.startsWith('Intel') && type !== 'gpu';
  return info.maxComputeUnits <= (isIntelCpu ? 2 : 1) || interpretsKernels();
}

/** For a test's `skip`. */
export async function skipIfInterpreted(skip, consequence) {
  skip(await interpretsKernels(), `the driver interprets kernels, ${consequence}`);
}

export async function skipOnRusticl(skip, fault) {
  skip((await getDevice()).platform.name === 'rusticl', `rusticl 22.3 ${fault}`);
}

export function skipOnWindows(skip, lack) {
  skip(process.platform === 'win32', `it takes ${lack}, which Windows may lack`);
}
