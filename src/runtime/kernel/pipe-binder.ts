/** Pipes as arguments. Drivers do not check a pipe's packets, and a kernel then reads past them. */
import type { OpenCLError } from '../../../ffi/index.js';
import { mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { builtInTypes } from '../../language/element.js';
import { Pipe, type AnyPipe, type PipeState } from '../pipe/index.js';
import type { Binder, Slot } from './argument.js';

export function pipeBinder({
  owner,
  parameter,
  index,
  subject,
  kernelName,
}: Slot): Binder<PipeState> {
  const { access, typeName, name, hostAccessible, packetType } = parameter;
  const packet = builtInTypes.get(packetType ?? typeName);
  const size = packet?.size ?? parameter.size;
  const otherEnd = access && (access === 'write_only' ? 'read' : 'write');
  const fits = ({ layout: { type, host, capacity } }: PipeState): boolean =>
    capacity !== undefined && // It is no named pipe.
    (packet ? type.name === packet.name : type.size === (size ?? type.size)) &&
    (!host || host === (otherEnd ?? host)) &&
    !!host === (hostAccessible ?? !!host);
  const refuse = (value: unknown): TypeError => {
    const needs = `a pipe of ${typeName}${packet || !size ? '' : ` (${size} bytes each)`}`;
    const call = `context.createPipe(${packet ? `'${packet.name}'` : 'type'}${hostAccessible && otherEnd ? `, { host: '${otherEnd}' }` : ''})`;
    const isForHost = hostAccessible === false && value instanceof Pipe && (value as AnyPipe).host;
    const or = isForHost ? ', or declare it with __attribute__((intel_host_accessible))' : '';
    return mismatch(subject, needs, value, ` Pass \`${call}\`${or}.`);
  };
  return {
    check(value, footprint) {
      if (!(value instanceof Pipe && fits(value[internal]))) throw refuse(value);
      const pipe = value[internal];
      pipe.assertUsable(subject, owner);
      pipe.passedAs = `the pipe '${name || String(index + 1)}' of ${kernelName}`;
      footprint.add(pipe.updating);
      return pipe;
    },
    set(kernel, { layout, title }) {
      try {
        owner.cl.clSetKernelArg(kernel, index, 8, BigUint64Array.of(layout.handle ?? 0n));
      } catch (error) {
        (error as OpenCLError).message +=
          `\nThe driver refused ${title}. A board binds a host pipe to one kernel only, and checks its width, direction and depth.`;
        throw error;
      }
    },
  };
}
