/** The seam between the runtime and a device that holds one image at a time. It is low-level. */
import type { BoardDescription } from '../format/board-description.js';

/** What is put on a board. */
export interface BoardImage {
  /** As the compiler made it, such as the bytes of an `.aocx` file. */
  readonly binary: Uint8Array;
  /** The board as it is with this image on it. */
  readonly description: BoardDescription;
}

/** What a board can do to the contexts that are open on it. */
export interface BoardLink {
  /** Reports an exception, such as `'ecc-correctable'` or `'ecc-uncorrectable'`. */
  raise(kind: string, detail?: string): void;
  /** Sets every byte of every buffer. Only while the board is being programmed. */
  overwriteMemory(byte: number): Promise<void>;
}

/**
 * What it takes to put an image on a board. clhost calls these one at a time, with no command
 * running, and saves and restores the buffers. A rejection fails the launches that needed the image.
 */
export interface Board {
  /** The board before its first image. */
  readonly description: BoardDescription;
  /** Names the hardware, so that only one process opens it. Without one there is no guard. */
  readonly serial?: string;
  /** The image that the board holds already, as `context.loadBinary` would take it. */
  readonly preloaded?: Uint8Array;
  /** Called once, by `attachBoard`. */
  connect?(link: BoardLink): void;
  /** Programs the board and keeps its memory. If it cannot, it changes nothing and gives false. */
  programPreserving?(image: BoardImage): Promise<boolean>;
  /** Programs the board, at the cost of its memory. */
  program(image: BoardImage): Promise<void>;
  /** Lets go of what depends on the present image, such as host pipes. */
  beforeProgramming?(image: BoardImage): Promise<void> | void;
  /** Called once the buffers are back. There is no image if programming failed. */
  afterProgramming?(image: BoardImage | undefined): Promise<void> | void;
  /** What the board is doing, for the stall report. */
  status?(): string;
  /** In degrees Celsius, for `boardTemperature`. */
  temperature?(): Promise<number> | number;
}
