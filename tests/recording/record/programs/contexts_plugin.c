// Built twice, with code of one size and frames of two. So one build takes the addresses of the other.
void through_plugin(void (*next)(unsigned, int), unsigned way, int steps) {
  volatile char variables[FRAME_BYTES];
  variables[0] = 0;
  next(way, steps);
  variables[1] = variables[0];
}
