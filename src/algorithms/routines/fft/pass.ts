/** Turns one pass of a transform into a launch. */
import { realOf, type Scalar } from '../../core/scalars.js';
import { volume } from '../../core/view.js';
import { cheapest, instance, over, stepOf, type Constants, type Step } from '../plan.js';
import { butterfly, series } from './butterflies.js';
import chirpText from './chirp.cl';
import numbersText from './numbers.cl';
import passText from './pass.cl';
import stageText from './stage.cl';
import { tilingOf, type Machine, type Task, type Tiling } from './tilings.js';
import transformText from './transform.cl';

/** An array that a pass reads or writes. */
export interface Side {
  readonly role: string;
  readonly type: Scalar;
  /** From one place to the next, in elements. */
  readonly step: number;
  /** The places that it has. A pass reads zeros beyond them, and writes nothing. */
  readonly places: number;
  /** Set if each place has two real numbers. `joined` ones are neighbours, and aligned as one complex number. */
  readonly pairs?: 'apart' | 'joined';
}

/** A loop of the batch moves by elements, and that of a digit by places. */
export interface PassLoop {
  readonly count: number;
  readonly from?: number;
  readonly to?: number;
  readonly inPlace?: number;
  readonly outPlace?: number;
}

/** See pass.cl. */
export interface Pass {
  readonly length: number;
  /** The places of the whole axis. */
  readonly total: number;
  readonly from: Side;
  readonly to: Side;
  readonly inStep: number;
  readonly outStep: number;
  readonly loops: readonly PassLoop[];
  /** Whether it multiplies by the roots that join its digit to the lower ones. */
  readonly turns?: 'before' | 'after';
  readonly convolves?: boolean;
  /** For the first pass. A symmetric sequence of `whole` places has only its first half stored. */
  readonly opens?: {
    readonly sign: number;
    readonly half?: 'even' | 'conjugate' | 'tangled';
    readonly whole?: number;
  };
  /** For the last pass. */
  readonly closes?: { readonly sign: number; readonly scale: number; readonly untangles: boolean };
  /** The length of the chirp that the first and the last pass of a convolution multiply by. */
  readonly chirp?: number;
}

const precisionOf = ({ type }: Machine): 'float' | 'double' =>
  realOf(type).name as 'float' | 'double';

function numberConstants(machine: Machine, vector: number): Constants {
  const precision = precisionOf(machine);
  return {
    real_t: precision,
    VECTOR: vector,
    TWO_VECTORS: 2 * vector,
    COUNTING: [...Array(vector).keys()].join(', '),
    'REAL(x)': precision === 'float' ? 'x##f' : 'x',
    'QUARTER_TURN_OVER(whole)': `(REAL(${Math.PI / 2}) / (whole))`,
    'SINE_SERIES(z)': series(3, precision),
    'COSINE_SERIES(z)': series(2, precision),
  };
}

function loadOf({ type, pairs }: Side): string {
  const real = (at: string): string =>
    type.name === 'half' ? `(real_t)vload_half(${at}, from)` : `(real_t)from[${at}]`;
  if (type.kind === 'complex') return 'JOIN(convert_, JOIN(real_t, 2))(from[at])';
  if (pairs === 'joined') return '*(global const pair_t *)(from + at)';
  return `(pair_t)(${real('at')}, ${pairs ? real('at + from_step / 2') : '0'})`;
}

function storeOf({ type, pairs }: Side): string {
  if (type.kind === 'complex') return 'to[at] = pair';
  if (pairs === 'joined') return '*(global pair_t *)(to + at) = pair';
  return pairs ? '(to[at] = pair.x, to[at + to_step / 2] = pair.y)' : 'to[at] = pair.x';
}

/** Puts first the loop that the lanes run along: that whose turns lie closest, if it has enough of them. */
function arrange(pass: Pass): { loops: PassLoop[]; task: Task } {
  const { from, to, length } = pass;
  const reading = (loop: PassLoop): number =>
    Math.abs(loop.from ?? (loop.inPlace ?? 0) * from.step);
  const writing = (loop: PassLoop): number => Math.abs(loop.to ?? (loop.outPlace ?? 0) * to.step);
  const given = pass.loops.filter(({ count }) => count > 1);
  const enough = Math.min(8, Math.max(...given.map(({ count }) => count)));
  const lanes = cheapest(
    given.filter(({ count }) => count >= enough),
    (loop) => Math.min(writing(loop), 1.5 * reading(loop) || Infinity),
  );
  const loops = lanes ? [lanes, ...given.filter((loop) => loop !== lanes)] : [];
  const task = {
    length,
    readsAcross: !!lanes && reading(lanes) < Math.abs(pass.inStep * from.step),
    writesAcross: !!lanes && writing(lanes) < Math.abs(pass.outStep * to.step),
    mostLanes: lanes?.count ?? 1,
    convolves: !!pass.convolves,
    untangles: !!pass.closes?.untangles,
  };
  return { loops: [0, 1, 2, 3].map((index) => loops[index] ?? { count: 1 }), task };
}

function stagesText(machine: Machine, { stages }: Tiling, task: Task): string {
  const radices = [...new Set(stages.map(({ radix }) => radix))];
  const butterflies = radices.map((radix) => butterfly({ radix, precision: precisionOf(machine) }));
  const instances = stages.map(({ radix, span, convolves, block, gap }, index) => {
    const isLast = index === stages.length - 1;
    return instance(stageText, {
      'OF(name)': `name##_${index}`,
      RADIX: radix,
      SPAN: span,
      FIRST: index === 0,
      LAST: isLast,
      CONVOLVES: convolves,
      ACROSS: isLast && index > 0 ? task.writesAcross : task.readsAcross,
      READ_BLOCK: stages[index - 1]?.block ?? 1,
      READ_GAP: stages[index - 1]?.gap ?? 0,
      WRITE_BLOCK: block,
      WRITE_GAP: gap,
    });
  });
  return [...butterflies, ...instances].join('');
}

export function passStep(machine: Machine, pass: Pass): Step {
  const { from, to, opens, closes, total } = pass;
  const { loops, task } = arrange(pass);
  const tiling = tilingOf(machine, task) as Tiling;
  const chirps = pass.chirp !== undefined && !!(opens ?? closes);
  const counts: Record<string, number> = {};
  const strides: Record<string, number> = {};
  const fixed: Record<string, number | string> = {};
  const stride = (name: string, value: number, isFixed: boolean): void => {
    if (isFixed) fixed[name] = `${value}L`;
    else strides[name] = value;
  };
  stride('from_step', from.step, from.pairs === 'joined');
  stride('to_step', to.step, to.pairs === 'joined');
  for (const [index, loop] of loops.entries()) {
    const isDigit = loop.inPlace !== undefined;
    if (index < 3) (isDigit ? fixed : counts)[`count_${index}`] = loop.count;
    fixed[`IN_PLACE${index}`] = loop.inPlace ?? 0;
    fixed[`OUT_PLACE${index}`] = loop.outPlace ?? 0;
    if (isDigit) fixed[`from_${index}`] = `(${loop.inPlace} * from_step)`;
    else stride(`from_${index}`, loop.from ?? 0, false);
    if (isDigit) fixed[`to_${index}`] = `(${loop.outPlace} * to_step)`;
    else stride(`to_${index}`, loop.to ?? 0, false);
  }
  const calls = tiling.stages.map(
    (_, index) => `stage_${index}(${index % 2 ? 'odd, even' : 'even, odd'}, line, ARGUMENTS);`,
  );
  const [lanes, ...others] = loops.map(({ count }) => count) as [number, ...number[]];

  return stepOf(machine.traits, {
    kernel: 'transform',
    text: numbersText + passText + stagesText(machine, tiling, task) + transformText,
    group: tiling.group,
    groups: over(lanes, tiling.lanes) * volume(others),
    constants: {
      ...numberConstants(machine, tiling.vector),
      ...fixed,
      LENGTH: pass.length,
      LANES: tiling.lanes,
      PITCH: tiling.pitch,
      STAGES: calls.join(' '),
      IN_STEP: pass.inStep,
      OUT_STEP: pass.outStep,
      LOAD: loadOf(from),
      STORE: storeOf(to),
      OPENS: !!opens,
      CLOSES: !!closes,
      CHIRPS: chirps,
      PADS: from.places < total + (opens?.half === 'tangled' ? 1 : 0),
      CROPS: to.places < total,
      MIRROR: opens?.half === 'even' ? 1 : opens?.half === 'conjugate' ? '(-1)' : 0,
      TANGLES: opens?.half === 'tangled',
      UNTANGLES: task.untangles,
      TURNS_BEFORE: pass.turns === 'before',
      TURNS_AFTER: pass.turns === 'after',
    },
    arrays: {
      to,
      from,
      ...(chirps && { chirp: { role: 'chirp', type: machine.type } }),
      ...(pass.convolves && { spectrum: { role: 'spectrum', type: machine.type } }),
    },
    numbers: {
      int: {
        ...counts,
        given: from.places,
        wanted: to.places,
        whole: opens?.whole ?? 0,
        ...(chirps && { chirp_length: pass.chirp }),
      },
      [precisionOf(machine)]: {
        in_sign: opens?.sign ?? 1,
        out_sign: closes?.sign ?? 1,
        scale: closes?.scale ?? 1,
      },
    },
    strides,
  });
}

export function chirpStep(machine: Machine, length: number): Step {
  const group = Math.min(64, machine.traits.widest);
  return stepOf(machine.traits, {
    kernel: 'fill_chirp',
    text: numbersText + chirpText,
    group,
    groups: over(length, group),
    constants: numberConstants(machine, 1),
    arrays: { chirp: { role: 'chirp', type: machine.type } },
    numbers: { int: { length } },
    strides: {},
  });
}
