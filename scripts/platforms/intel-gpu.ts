/** Intel's GPU runtime, without a GPU. Its compiler and its checks are real, but no kernel executes. */
import { inUnpacked, isUnpacked, unpack } from '../setup/unpack.js';
import type { Platform } from './platform.js';

export const intelGpu: Platform = () => {
  if (!isUnpacked('intel-gpu') && !unpack('intel-gpu')) return undefined;
  const libraries = inUnpacked('intel-gpu', 'usr/lib/x86_64-linux-gnu');
  const variables = {
    OCL_ICD_VENDORS: `${libraries}/intel-opencl/libigdrcl.so`,
    LD_LIBRARY_PATH: libraries,
    // It then writes its commands to a file. Any other receiver connects to a simulator's port.
    NEOReadDebugKeys: '1',
    SetCommandStreamReceiver: '1',
    UseAubStream: '0',
    ProductFamilyOverride: 'tgllp',
    AUBDumpCaptureFileName: inUnpacked('intel-gpu', 'commands.aub'),
  };
  return [
    {
      title: "Intel's GPU compiler",
      tests: ['test/runtime/compiler', 'test/runtime/priority'],
      variables,
    },
  ];
};
