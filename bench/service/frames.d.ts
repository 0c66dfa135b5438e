export interface Frame {
  readonly width: number;
  readonly height: number;
  readonly data: Uint8ClampedArray;
}

export function filter(name: string, frame: Frame): Promise<Uint8ClampedArray>;
export function nothing(): void;
