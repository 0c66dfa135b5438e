export const fromHost = '__attribute__((intel_host_accessible, blocking)) read_only pipe';
export const toHost = '__attribute__((intel_host_accessible, blocking)) write_only pipe';
const from = '__attribute__((blocking)) read_only pipe';
const to = '__attribute__((blocking)) write_only pipe';

/** For Intel's FPGA emulator. */
export const source = `
#pragma OPENCL EXTENSION cl_intel_fpga_host_pipe : enable
#pragma OPENCL EXTENSION cl_intel_channels : enable
typedef struct { int id; char tag; } Item;
channel int link __attribute__((depth(2)));
channel int other __attribute__((depth(2)));

kernel void twice(${fromHost} int input, ${toHost} int output, int n) {
  for (int i = 0, x; i < n; i++) { read_pipe(input, &x); x *= 2; write_pipe(output, &x); }
}
kernel void echo(${fromHost} Item input, ${toHost} Item output, int n) {
  for (int i = 0; i < n; i++) { Item x; read_pipe(input, &x); x.id++; write_pipe(output, &x); }
}
kernel void store(${fromHost} int input, global int *a, int n) {
  for (int i = 0, x; i < n; i++) { read_pipe(input, &x); a[i] = x; }
}
kernel void first(global const int *a, ${to} int p, int n) {
  for (int i = 0; i < n; i++) { int x = a[i]; write_pipe(p, &x); }
}
kernel void middle(${from} int p, ${to} int q, int n) {
  for (int i = 0, x; i < n; i++) { read_pipe(p, &x); x++; write_pipe(q, &x); }
}
kernel void last(${from} int p, global int *a, int n) {
  for (int i = 0, x; i < n; i++) { read_pipe(p, &x); a[n + i] = x; }
}
kernel void produce(global const int *a, int n) { for (int i = 0; i < n; i++) write_channel_intel(link, a[i]); }
kernel void consume(global int *a, int n) { for (int i = 0; i < n; i++) a[n + i] = 2 * read_channel_intel(link); }
kernel void tell(global const int *a) { write_channel_intel(other, a[1]); }
kernel void hear(global int *b) { b[0] = read_channel_intel(other); }
kernel void increment(global int *a) { a[get_global_id(0)]++; }`;

export const ramp = (length, start = 0, step = 1) =>
  Int32Array.from({ length }, (_, index) => (start + index) * step);
