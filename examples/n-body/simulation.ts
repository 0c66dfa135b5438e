/** Bodies that all attract each other. The kernels are a literal, so the compiler checks each launch. */
import { local, type Context, type DeviceBuffer, type KernelsOf } from 'clhost';

const source = `
  // Keeps close encounters, and a body's pull on itself, finite.
  #define SOFTENING 0.05f

  // A work-group fetches the bodies a tile at a time, so that each is read once for all its members.
  kernel void kick(global const float4 *bodies, global float4 *velocities, int count, float dt,
                   local float4 *tile) {
    int i = get_global_id(0), member = get_local_id(0), members = get_local_size(0);
    float3 at = bodies[min(i, count - 1)].xyz, pull = 0;
    for (int first = 0; first < count; first += members) {
      tile[member] = first + member < count ? bodies[first + member] : (float4)(0);
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int j = 0; j < members; j++) {
        float3 to = tile[j].xyz - at;
        float nearness = rsqrt(dot(to, to) + SOFTENING * SOFTENING);
        pull += to * (tile[j].w * nearness * nearness * nearness);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < count) velocities[i].xyz += pull * dt;
  }

  kernel void drift(global float4 *bodies, global const float4 *velocities, float dt) {
    size_t i = get_global_id(0);
    bodies[i].xyz += velocities[i].xyz * dt;
  }`;

export interface State {
  /** x, y, z and mass. */
  readonly bodies: Float32Array;
  /** x, y, z and a spare. */
  readonly velocities: Float32Array;
}

export class Simulation {
  static async create(context: Context, { bodies, velocities }: State): Promise<Simulation> {
    const { kernels } = await context.build(source);
    const upload = async (data: Float32Array): Promise<DeviceBuffer<Float32Array>> =>
      (await context.upload(data)).as('float4');
    return new Simulation(kernels, await upload(bodies), await upload(velocities));
  }

  private constructor(
    private readonly kernels: KernelsOf<typeof source>,
    readonly bodies: DeviceBuffer<Float32Array>,
    readonly velocities: DeviceBuffer<Float32Array>,
  ) {}

  /** Leapfrog steps, which keep the energy from drifting. */
  async advance(steps: number, dt: number): Promise<void> {
    const { kernels, bodies, velocities } = this;
    const { queue } = bodies.context;
    const count = bodies.length;
    const members = Math.min(64, queue.device.info.maxWorkGroupSize);
    const inGroups = { global: Math.ceil(count / members) * members, local: members };
    for (let step = 0; step < steps; step++) {
      kernels.drift({ global: count }, bodies, velocities, dt / 2);
      kernels.kick(inGroups, bodies, velocities, count, dt, local('float4', members));
      kernels.drift({ global: count }, bodies, velocities, dt / 2);
      await queue.ready;
    }
  }
}
