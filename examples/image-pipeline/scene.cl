// A small ray tracer: polished balls on a chequered floor, at sunset.

#define BALLS 7
#define FLOOR BALLS
#define SKY (-1)
#define SUN normalize((float3)(-0.42f, 0.17f, 1.0f))
#define LAMP normalize((float3)(-0.6f, 0.8f, -0.45f))

// The centre in xyz, and the radius in w.
constant float4 SHAPES[BALLS] = {
    (float4)(0.2f, 1.3f, 7.2f, 1.3f),    (float4)(-2.3f, 0.8f, 6.0f, 0.8f),
    (float4)(2.5f, 0.9f, 6.2f, 0.9f),    (float4)(-0.9f, 0.4f, 4.4f, 0.4f),
    (float4)(1.05f, 0.32f, 4.1f, 0.32f), (float4)(5.4f, 0.9f, 11.0f, 0.9f),
    (float4)(-3.0f, 0.6f, 11.5f, 0.6f)};

// The colour in xyz, and in w the share of light that is mirrored.
constant float4 PAINTS[BALLS] = {
    (float4)(0.8f, 0.8f, 0.9f, 0.85f),   (float4)(0.95f, 0.04f, 0.16f, 0.12f),
    (float4)(0.0f, 0.62f, 0.7f, 0.12f),  (float4)(1.0f, 0.6f, 0.03f, 0.12f),
    (float4)(0.25f, 0.85f, 0.1f, 0.12f), (float4)(0.5f, 0.1f, 0.95f, 0.12f),
    (float4)(0.05f, 0.25f, 1.0f, 0.12f)};

typedef struct {
  int thing;
  float distance;
} Hit;

Hit first_hit(float3 origin, float3 direction) {
  Hit hit = {SKY, MAXFLOAT};
  if (direction.y < -1e-5f) hit = (Hit){FLOOR, -origin.y / direction.y};
  for (int ball = 0; ball < BALLS; ball++) {
    float3 to_centre = SHAPES[ball].xyz - origin;
    float along = dot(to_centre, direction);
    float inside = SHAPES[ball].w * SHAPES[ball].w - dot(to_centre, to_centre) + along * along;
    if (inside < 0.0f) continue;
    float entry = along - sqrt(inside);
    if (entry > 0.0f && entry < hit.distance) hit = (Hit){ball, entry};
  }
  return hit;
}

float3 sky(float3 direction) {
  float height = max(direction.y, 0.0f), from_sun = distance(direction, SUN);
  float3 colour = mix((float3)(1.0f, 0.42f, 0.14f), (float3)(0.5f, 0.1f, 0.3f),
                      smoothstep(0.0f, 0.16f, height));
  colour = mix(colour, (float3)(0.03f, 0.05f, 0.25f), smoothstep(0.03f, 0.42f, height));
  float halo = 0.012f / (0.02f + from_sun * from_sun);
  float disc = 1.0f - smoothstep(0.06f, 0.063f, from_sun);
  return colour + (float3)(1.0f, 0.55f, 0.2f) * (halo + 2.0f * disc);
}

float4 floor_paint(float3 point) {
  int2 tile = convert_int2_sat_rtn(point.xz + point.zx * (float2)(0.6f, -0.6f));
  return (tile.x ^ tile.y) & 1 ? (float4)(0.55f, 0.5f, 0.62f, 0.15f)
                               : (float4)(0.02f, 0.02f, 0.07f, 0.15f);
}

float3 trace(float3 origin, float3 direction) {
  float3 colour = 0.0f;
  float share = 1.0f;
  Hit hit = first_hit(origin, direction);
  // Not a counted loop with a `break`: PoCL 7.1 then draws blocks the size of a work-group.
  while (hit.thing != SKY && share > 0.01f) {
    float3 point = origin + hit.distance * direction;
    bool on_floor = hit.thing == FLOOR;
    float3 normal = on_floor ? (float3)(0, 1, 0) : normalize(point - SHAPES[hit.thing].xyz);
    float4 paint = on_floor ? floor_paint(point) : PAINTS[hit.thing];
    float grazing = 1.0f + dot(direction, normal);
    float mirrored = mix(paint.w, 1.0f, pown(grazing, 7));

    origin = point + 1e-3f * normal;
    direction -= 2.0f * dot(direction, normal) * normal;
    float lit = first_hit(origin, LAMP).thing == SKY ? max(dot(normal, LAMP), 0.0f) : 0.0f;
    float glint = pown(max(dot(direction, LAMP), 0.0f), 120);
    colour += share * ((1.0f - mirrored) * paint.xyz * (0.14f + 0.9f * lit) + lit * glint);
    share *= min(mirrored, 0.99f);
    hit = first_hit(origin, direction);
  }
  return colour + share * sky(direction);
}

// Four rays a pixel smooth the outlines. The square root stands in for a screen's gamma.
kernel void render(global uchar4 *picture, int2 size) {
  int2 at = (int2)((int)get_global_id(0), (int)get_global_id(1));
  float3 sum = 0.0f;
  for (int ray = 0; ray < 4; ray++) {
    float2 spot = convert_float2(at) + 0.25f + 0.5f * convert_float2((int2)(ray % 2, ray / 2));
    float2 view = (spot - 0.5f * convert_float2(size)) / (float)size.y;
    float3 direction = normalize((float3)(view.x, -view.y - 0.1f, 1.25f));
    sum += min(trace((float3)(0.0f, 1.5f, 0.0f), direction), 1.0f);
  }
  picture[at.y * size.x + at.x] = (uchar4)(convert_uchar3_sat_rte(255.0f * sqrt(sum / 4.0f)), 255);
}
