import { driverSourceName } from '../../base/quirks.js';
import { mainFileName } from '../../language/preamble.js';
import { record as layout } from '../../language/record.js';

const { assert: record } = layout;

/** An `assert` failed in a kernel. It tells of one work-item in which it did. */
export class DeviceAssertionError extends Error {
  override name = 'DeviceAssertionError';
  readonly code = 'CLHOST_ASSERTION';
  /** The name of the source's file, `'<source>'` for a string, or the path of a header. */
  readonly file: string;
  readonly line: number;
  /** As written, up to 256 bytes. */
  readonly condition: string;
  /** In all three dimensions. */
  readonly globalId: readonly number[];
  readonly localId: readonly number[];
  /** How many asserts failed in the whole launch, modulo 2^32. */
  readonly failures: number;

  /** @internal */
  constructor(
    readonly kernel: string,
    bytes: Buffer,
  ) {
    const [found = '', main = '', condition = ''] = [0, 1, 2].map((slot) => {
      const start = record.texts + slot * record.textSize;
      return bytes.toString('utf8', start, start + record.textSize).replace(/\0.*/s, '');
    });
    const id = (start: number): number[] =>
      [0, 8, 16].map((offset) => Number(bytes.readBigUInt64LE(start + offset)));
    const file = found === mainFileName || driverSourceName.test(found) ? main || found : found;
    const [line, failures] = [bytes.readUInt32LE(record.line), bytes.readUInt32LE(record.failures)];
    const [globalId, localId] = [id(record.globalId), id(record.localId)];
    const others = failures > 1 ? `, one of ${failures} failures` : '';
    super(
      `${kernel}: assert(${condition}) failed at ${file}:${line}, in work-item ` +
        `[${globalId.join(', ')}] (local [${localId.join(', ')}])${others}.`,
    );
    this.file = file;
    this.line = line;
    this.condition = condition;
    this.globalId = globalId;
    this.localId = localId;
    this.failures = failures;
  }
}
