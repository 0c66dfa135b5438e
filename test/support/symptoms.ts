/** Traits of the default device that no query tells. docs/tested-drivers.md describes them. */
import { getDevice } from 'clhost';

export async function interpretsKernels() {
  return (await getDevice()).platform.name === 'Oclgrind';
}

/** For a test's `skip`. */
export async function skipIfInterpreted(skip, consequence) {
  skip(await interpretsKernels(), `the driver interprets kernels, ${consequence}`);
}

export async function skipOnRusticl(skip, fault) {
  skip((await getDevice()).platform.name === 'rusticl', `rusticl 22.3 ${fault}`);
}

export async function skipIfDivisionTraps(skip) {
  const { name } = (await getDevice()).platform;
  skip(/^Intel.* (OpenCL|FPGA Emulation.*)$/.test(name), "Intel's CPU runtime lets SIGFPE through");
}

export function skipOnWindows(skip, lack) {
  skip(process.platform === 'win32', `it takes ${lack}, which Windows may lack`);
}
