// A body is its position, with its mass in w.
kernel void nbody(int n, float softening, global const float4* bodies, global float4* forces) {
  int i = get_global_id(0);
  float3 own = bodies[i].xyz;
  float3 force = 0.0f;
  for (int j = 0; j < n; j++) {
    float4 other = bodies[j];
    float3 r = other.xyz - own;
    float inverse = rsqrt(dot(r, r) + softening);
    force += r * (other.w * inverse * inverse * inverse);
  }
  forces[i] = (float4)(force, 0.0f);
}
